// Programs for breakpoints to stop. The first argument names one.
#include <opscope/breakpoint.h>
#include <opscope/opscope.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cfenv>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

using Field = std::vector<double>;

__attribute__((noinline)) Field TakeLog(const Field& x) {
  Field y(x.size());
  for (size_t i = 0; i < x.size(); ++i) y[i] = std::log(x[i]);
  opscope::Record("Log", {x}, {y});  // log
  return y;
}

// The third step takes the logarithm of a negative number.
void Cool() {
  Field heat = {2.5, 3.5, 4.5};
  for (int step = 0; step < 4; ++step) {
    opscope::Op op("Cool", {heat});
    for (double& value : heat) value -= 1;
    op.Finish({heat});
    const Field entropy = TakeLog(heat);
    opscope::Check("entropy", entropy);  // check
  }
}

void Catch() {
  try {
    Cool();
  } catch (const opscope::BreakpointError& error) {
    const opscope::BreakpointError::Place* origin = error.origin();
    std::printf("%s %d %s\n", origin != nullptr ? origin->op.c_str() : "finite",
                origin != nullptr ? origin->line : 0,
                origin != nullptr ? origin->function.c_str() : "");
  }
  opscope::Record("After", {}, {1.0});
}

void Unfinished() {
  const Field x = {1};
  const opscope::Op op("Unfinished", {x});
}

void InGraph() {
  opscope::Graph graph("model");
  const auto source = graph.AddOp("Placeholder", "x");
  const auto root = graph.AddOp("Sqrt", "root", {source});
  Field buffer = {4, -9};
  graph.Trace(source, {buffer});
  for (double& value : buffer) value = std::sqrt(value);
  graph.Trace(root, {buffer});
}

void FromOptions() {
  opscope::Options options;
  options.dir = "chosen";
  options.break_ = "op == 'Log'";
  if (opscope::Start(options)) Catch();
}

// Every field is tested with all traps on, on values that would spring them.
void Traps() {
  std::array<double, 2> tiny = {5e-324, 1e-320};
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_ALL_EXCEPT);
  for (int i = 0; i < 3; ++i) {
    opscope::Op op("Tiny", {tiny});
    op.Finish({tiny});
  }
  if (std::fetestexcept(FE_ALL_EXCEPT) != 0) std::puts("flags");
}

void Threads() {
  const auto work = [] {
    for (int i = 0; i < 300; ++i) opscope::Record(i == 100 ? "Rare" : "Common", {}, {1.0});
  };
  std::thread other(work);
  work();
  other.join();
}

void Forever() {
  for (;; usleep(1000)) opscope::Record("Tick", {}, {1.0});
}

// Neither the relay nor its parent may show as a child.
void Children() {
  std::signal(SIGCHLD, [](int) { _exit(9); });
  Cool();
  if (waitpid(-1, nullptr, WNOHANG) != -1) std::puts("a child");
  std::signal(SIGCHLD, SIG_DFL);
  if (fork() == 0) {
    Cool();
    std::exit(0);
  }
  wait(nullptr);
}

void Long() {
  try {
    TakeLog({2});
  } catch (const opscope::BreakpointError&) {
    TakeLog({3});  // No op stops in the handler.
    for (int i = 0; i < 100'000; ++i) opscope::Record("Common", {}, {1.0});
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> programs = {
      {"cool", Cool},   {"catch", Catch},      {"unfinished", Unfinished}, {"graph", InGraph},
      {"traps", Traps}, {"threads", Threads},  {"options", FromOptions},   {"forever", Forever},
      {"long", Long},   {"children", Children}};
  if (argc == 2) programs.at(argv[1])();
  std::puts("done");
}
