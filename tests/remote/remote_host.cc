// Does what each line of its input says, and then prints that line.
#include <opscope/opscope.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

namespace {

// The nth op makes n + 1 from n and 1.
void Count(const std::string& type) {
  static double count = 0;
  const double before = count++;
  const double one = 1;
  opscope::Record(type, {before, one}, {count});  // counts
}

void TakeLogarithms() {
  std::vector<float> x(1'100'000);
  std::iota(x.begin(), x.end(), -1.0F);
  std::vector<float> y;
  y.reserve(x.size());
  for (const float element : x) y.push_back(std::log2(element));
  opscope::Record("math::log2", {x}, {y});  // logarithms
}

void Fork() {
  const pid_t child = fork();
  if (child == 0) {
    Count("InChild");
    std::exit(0);
  }
  int status = 1;
  if (waitpid(child, &status, 0) != child || status != 0) std::exit(1);
}

}  // namespace

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    if (line == "logarithms") {
      TakeLogarithms();  // calls
    } else if (line == "many") {
      for (int i = 0; i < 20'000; ++i) Count("Many");
    } else if (line == "nan") {
      opscope::Check("result", std::nan(""));
    } else if (line == "bare") {
      opscope::Record("Bare", {}, {});
    } else if (line == "fork") {
      Fork();
    } else {
      Count(line);
    }
    std::cout << line << std::endl;
  }
}
