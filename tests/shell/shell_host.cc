// Programs for the shell to drive. The first argument names one.
#include <opscope/opscope.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace {

using Field = std::vector<double>;

// Each step drains 1, so the step after `depth` is used up takes the root of a negative number.
int Drain() {
  const char* first = std::getenv("DEPTH");
  Field depth = {9, first != nullptr ? std::atof(first) : 2.5, 7};
  Field next(3);
  Field speed(3);
  for (int step = 0; step < 6; ++step) {
    for (size_t i = 0; i < depth.size(); ++i) next[i] = depth[i] - 1;
    opscope::Record("Drain", {depth}, {next});  // drain
    depth.swap(next);
    for (size_t i = 0; i < depth.size(); ++i) speed[i] = std::sqrt(depth[i]);
    opscope::Record("Speed", {depth}, {speed});  // speed
    opscope::Check("speed", speed);              // check
  }
  std::printf("input: %d\n", std::getchar());
  return 3;
}

// Every value is read twice, so the tree of inputs has 2 to the 60 leaves.
int Ladder() {
  std::array<std::array<double, 1>, 61> rungs = {{{1}}};
  for (size_t i = 1; i < rungs.size(); ++i) {
    rungs[i][0] = 2 * rungs[i - 1][0];
    opscope::Record("Add", {rungs[i - 1], rungs[i - 1]}, {rungs[i]});
  }
  return 0;
}

// The types that NumPy lacks: 1.5, -2 and NaN in each.
int Narrow() {
  using opscope::DType;
  const std::array<uint16_t, 3> brain = {0x3FC0, 0xC000, 0x7FC0};
  opscope::Record("bfloat16", {}, {opscope::Tensor(brain.data(), DType::kBFloat16, {3})});
  const auto record = [](const char* name, DType dtype, std::array<uint8_t, 3> bits) {
    opscope::Record(name, {}, {opscope::Tensor(bits.data(), dtype, {3})});
  };
  record("float8_e5m2", DType::kFloat8E5M2, {0x3E, 0xC0, 0x7F});
  record("float8_e4m3fn", DType::kFloat8E4M3FN, {0x3C, 0xC0, 0x7F});
  record("float8_e5m2fnuz", DType::kFloat8E5M2FNUZ, {0x42, 0xC4, 0x80});
  record("float8_e4m3fnuz", DType::kFloat8E4M3FNUZ, {0x44, 0xC8, 0x80});
  return 0;
}

// Runs until the file "stop" exists, and then makes the file "done".
int Tick() {
  for (int tick = 0; access("stop", F_OK) != 0; ++tick) {
    opscope::Record("Tick", {}, {1.0});
    if (tick == 1) dprintf(STDOUT_FILENO, "ticking\n");
    usleep(1000);
  }
  return std::fclose(std::fopen("done", "w"));
}

// As a data loader does, it waits for workers that it forks.
int Workers() {
  opscope::Record("Before", {}, {1.0});
  for (int worker = 0; worker < 20; ++worker) {
    if (fork() == 0) {
      opscope::Record("Load", {}, {1.0});
      std::exit(0);
    }
    wait(nullptr);
  }
  opscope::Record("After", {}, {1.0});
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, int (*)()> programs = {{"drain", Drain},
                                                     {"ladder", Ladder},
                                                     {"narrow", Narrow},
                                                     {"tick", Tick},
                                                     {"workers", Workers}};
  return argc == 2 ? programs.at(argv[1])() : 2;
}
