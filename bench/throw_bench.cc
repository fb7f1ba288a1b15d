// What remembering a throw's stack adds to a throw that is caught ten frames up.
#include <benchmark/benchmark.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <stdexcept>

#include "bench/target.h"
#include "opscope/traceback.h"

namespace {

__attribute__((noinline)) int Descend(int frames) {
  if (frames == 1) throw std::runtime_error("thrown");
  int result = frames > 0 ? Descend(frames - 1) : 0;
  benchmark::DoNotOptimize(result);
  return result;
}

// Returns whether the exception had a stack, if asked.
bool ThrowAndCatch(int frames, bool ask) {
  try {
    Descend(frames);
  } catch (const std::runtime_error&) {
    return ask && !opscope::TracebackOf(std::current_exception()).empty();
  }
  return false;
}

// Negative if throws were not watched as wanted.
double SecondsFor(int throws, int frames, bool watched) {
  if (watched) opscope::SetDebugOptions({});
  if (ThrowAndCatch(frames, true) != watched) return -1;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < throws; ++i) ThrowAndCatch(frames, false);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Watching cannot be turned off again, so each batch has a process of its own.
void Throw(benchmark::State& state, bool watched) {
  constexpr int kThrows = 20'000;
  for ([[maybe_unused]] auto iteration : state) {
    std::array<int, 2> ends{};
    double seconds = -1;
    if (pipe(ends.data()) == 0 && fork() == 0) {
      seconds = SecondsFor(kThrows, static_cast<int>(state.range()), watched);
      _exit(write(ends[1], &seconds, sizeof seconds) < 0 ? 1 : 0);
    }
    close(ends[1]);
    const bool measured = read(ends[0], &seconds, sizeof seconds) > 0 && seconds > 0;
    close(ends[0]);
    wait(nullptr);
    if (!measured) return state.SkipWithError("throws were not watched as wanted");
    state.SetIterationTime(seconds);
  }
  state.SetItemsProcessed(state.iterations() * kThrows);
}

BENCHMARK_CAPTURE(Throw, bare, false)->Arg(10)->UseManualTime();
BENCHMARK_CAPTURE(Throw, watched, true)->Arg(10)->UseManualTime();

const bench::Target kThrow("A C++ throw through 10 frames", "Throw/watched/10/manual_time",
                           "Throw/bare/10/manual_time", bench::TimeAtMost(1.3));

}  // namespace
