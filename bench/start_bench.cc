// Start and exit of a small program, beside the same program without opscope.
#include <benchmark/benchmark.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <string>

#include "bench/target.h"

namespace {

void Run(benchmark::State& state, std::string program, bool record) {
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("opscope-bench-" + std::to_string(getpid()));
  std::string setting = "OPSCOPE_DIR=" + folder.string();
  const std::array<char*, 2> arguments = {program.data(), nullptr};
  const std::array<char*, 2> environment = {record ? setting.data() : nullptr, nullptr};
  for (auto _ : state) {
    pid_t child = 0;
    int status = -1;
    if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environment.data()) ==
        0) {
      waitpid(child, &status, 0);
    }
    if (status != 0) state.SkipWithError("the program failed");
  }
  if (std::filesystem::exists(folder / "latest") != record) state.SkipWithError("wrong recording");
  std::filesystem::remove_all(folder);
}
BENCHMARK_CAPTURE(Run, Plain, PLAIN_PROGRAM, false)->UseRealTime();
BENCHMARK_CAPTURE(Run, Off, LINKED_PROGRAM, false)->UseRealTime();
BENCHMARK_CAPTURE(Run, Recording, LINKED_PROGRAM, true)->UseRealTime();

const std::array kTargets = {
    bench::Target("Start and exit of a small C++ program, off", "Run/Off", "Run/Plain",
                  bench::TimeAtMost(2)),
    bench::Target("Start and exit of a small C++ program, recording", "Run/Recording", "Run/Plain",
                  bench::TimeAtMost(40)),
};

}  // namespace
