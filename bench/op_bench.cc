// What an op costs: off, on the calling thread, and flat out with the writer.
#define UNW_LOCAL_ONLY
#include <benchmark/benchmark.h>
#include <libunwind.h>
#include <opscope/opscope.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "bench/target.h"

namespace {

constexpr int kDepth = 32;
// Few enough to fit in the ring, so the calling thread never waits for the writer.
constexpr int kBurst = 2000;
constexpr int kFlatOut = 200'000;
constexpr int kStacks = 1000;

class Recording {
 public:
  explicit Recording(const std::string& keep = "", const std::string& condition = "",
                     const std::string& mode = "") {
    opscope::Options options;
    options.dir = folder_.string();
    options.keep = keep;
    options.mode = mode;
    options.break_ = condition;
    if (!opscope::Start(options)) std::abort();
  }
  ~Recording() {
    opscope::Stop();
    std::filesystem::remove_all(folder_);
  }

 private:
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / ("opscope-bench-" + std::to_string(getpid()));
};

int Depth() {
  std::array<void*, 128> frames{};
  return unw_backtrace(frames.data(), frames.size());
}

template <typename Leaf>
__attribute__((noinline)) void Descend(int frames, const Leaf& leaf) {
  frames > 0 ? Descend(frames - 1, leaf) : leaf();
  benchmark::ClobberMemory();
}

// Runs `leaf` with kDepth frames on the stack.
template <typename Leaf>
void AtDepth(const Leaf& leaf, int reserved = 0) {
  Descend(kDepth - reserved - Depth() - 1, leaf);
}

// Ten levels of two call sites each: `path` chooses one of 1,024 stacks.
template <int kLevel, typename Leaf>
__attribute__((noinline)) void Branch(int path, const Leaf& leaf) {
  if constexpr (kLevel == 0) {
    leaf();
  } else if ((path & 1) != 0) {
    Branch<kLevel - 1>(path >> 1, leaf);
    asm volatile("nop");
  } else {
    Branch<kLevel - 1>(path >> 1, leaf);
    asm volatile("nop; nop");
  }
}

struct Operands {
  std::array<float, 16> in = {1, 2, 3, 4, 5, 6, 7, 8, -1, -2, -3, -4, 0, 0, 0.5, 0.25};
  std::array<float, 16> out = in;

  void Record() const { opscope::Record("Scale", {in}, {out}); }
};

template <typename Work>
double Seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Times bursts of `op`, and lets the writer catch up between them.
template <typename Op>
void InBursts(benchmark::State& state, const Op& op) {
  const auto burst = [&] {
    for (int i = 0; i < kBurst; ++i) op(i);
  };
  for (auto _ : state) {
    state.SetIterationTime(Seconds(burst));
    opscope::Flush();
  }
  state.SetItemsProcessed(state.iterations() * kBurst);
}

void ClockGettime(benchmark::State& state) {
  timespec now{};
  for (auto _ : state) benchmark::DoNotOptimize(clock_gettime(CLOCK_MONOTONIC, &now));
}
BENCHMARK(ClockGettime);

void Off(benchmark::State& state) {
  std::vector<float> in(16);
  std::vector<float> out(16);
  benchmark::DoNotOptimize(in);
  benchmark::DoNotOptimize(out);
  for (auto _ : state) opscope::Record("Scale", {in}, {out});
}
BENCHMARK(Off);

void Backtrace(benchmark::State& state) {
  AtDepth([&] {
    std::array<void*, 128> frames{};
    int depth = 0;
    for (auto _ : state) depth = unw_backtrace(frames.data(), frames.size());
    state.counters["frames"] = depth;
  });
}
BENCHMARK(Backtrace);

void OnCallingThread(benchmark::State& state, const char* keep) {
  const Recording recording(keep);
  const Operands operands;
  AtDepth([&] { InBursts(state, [&](int) { operands.Record(); }); });
}
void Op(benchmark::State& state) { OnCallingThread(state, ""); }
void OpWithWindow(benchmark::State& state) { OnCallingThread(state, "1000"); }
BENCHMARK(Op)->UseManualTime()->Iterations(300);
BENCHMARK(OpWithWindow)->UseManualTime()->Iterations(300);

void Watched(benchmark::State& state) {
  const Recording recording("", "", "WATCH");
  const Operands operands;
  AtDepth([&] { InBursts(state, [&](int) { operands.Record(); }); });
}
BENCHMARK(Watched)->UseManualTime()->Iterations(300);

void Unmet(benchmark::State& state, const char* condition) {
  const Recording recording("", condition);
  const Operands operands;
  AtDepth([&] { InBursts(state, [&](int) { operands.Record(); }); });
}
BENCHMARK_CAPTURE(Unmet, Fault, "fault")->UseManualTime()->Iterations(300);
BENCHMARK_CAPTURE(Unmet, Place, "op ~ '^Sc' and file == 'op_bench.cc' and nan > 0")
    ->UseManualTime()
    ->Iterations(300);
BENCHMARK_CAPTURE(Unmet, Value, "absmax > 1e4")->UseManualTime()->Iterations(300);

// A timed op's inputs are copied if the condition could hold.
void Timed(benchmark::State& state, const char* condition) {
  const Recording recording("", condition);
  const std::vector<float> in(state.range(), 1);
  const std::vector<float> out(state.range(), 1);
  AtDepth([&] { InBursts(state, [&](int) { opscope::Op("Scale", {in}).Finish({out}); }); });
}
BENCHMARK_CAPTURE(Timed, Plain, "")->UseManualTime()->Iterations(300)->Arg(16);
BENCHMARK_CAPTURE(Timed, Unmet, "nan > 0")->UseManualTime()->Iterations(300)->Arg(16);
BENCHMARK_CAPTURE(Timed, Plain, "")->UseManualTime()->Iterations(3)->Arg(1 << 16);
BENCHMARK_CAPTURE(Timed, Unmet, "nan > 0")->UseManualTime()->Iterations(3)->Arg(1 << 16);

// The calls that choose among the stacks are timed too, without recording, and taken off.
void ManyStacks(benchmark::State& state) {
  const Recording recording;
  const Operands operands;
  bool record = true;
  const auto burst = [&] {
    for (int i = 0; i < kBurst; ++i) {
      Branch<10>(i % kStacks, [&] {
        if (record) operands.Record();
      });
    }
  };
  AtDepth(
      [&] {
        for (auto _ : state) {
          std::array<double, 2> seconds{};
          for (const bool on : {false, true}) {
            record = on;
            seconds[on ? 1 : 0] = Seconds(burst);
          }
          state.SetIterationTime(seconds[1] - seconds[0]);
          opscope::Flush();
        }
      },
      /*reserved=*/11);
  state.SetItemsProcessed(state.iterations() * kBurst);
}
BENCHMARK(ManyStacks)->UseManualTime()->Iterations(1000);

void TwoThreadsWithWindow(benchmark::State& state) {
  const Recording recording("1000");
  std::atomic<bool> done = false;
  std::thread other([&] {
    const Operands operands;
    AtDepth([&] {
      for (; !done; opscope::Flush()) {
        for (int i = 0; i < kBurst; ++i) operands.Record();
      }
    });
  });
  const Operands operands;
  AtDepth([&] { InBursts(state, [&](int) { operands.Record(); }); });
  done = true;
  other.join();
}
BENCHMARK(TwoThreadsWithWindow)->UseManualTime()->Iterations(300);

void FlatOut(benchmark::State& state, const char* keep) {
  const Recording recording(keep);
  const Operands operands;
  AtDepth([&] {
    for (auto _ : state) {
      for (int i = 0; i < kFlatOut; ++i) operands.Record();
      opscope::Flush();
    }
  });
  state.SetItemsProcessed(state.iterations() * kFlatOut);
}
BENCHMARK_CAPTURE(FlatOut, All, "")->UseRealTime()->Iterations(5);
BENCHMARK_CAPTURE(FlatOut, Window, "1000")->UseRealTime()->Iterations(5);

void Region(benchmark::State& state) {
  const Recording recording;
  std::vector<std::string> names(state.range());
  for (size_t i = 0; i < names.size(); ++i) names[i] = "region " + std::to_string(i);
  size_t next = 0;
  InBursts(state, [&](int) {
    const opscope::Region region(names[next]);
    next = next + 1 < names.size() ? next + 1 : 0;
  });
}
BENCHMARK(Region)->UseManualTime()->Iterations(1000)->Arg(1)->Arg(1000);

using bench::Target;
using bench::TimeAtMost;
constexpr const char* kOp = "Op";
constexpr const char* kAll = "FlatOut/All";

const std::array kTargets = {
    Target("An op with recording off", "Off", "ClockGettime", TimeAtMost(0.1)),
    Target("An op of 16 floats at 32 frames, on the calling thread", kOp, "Backtrace",
           TimeAtMost(0.4)),
    Target("The same with OPSCOPE_MODE=WATCH", "Watched", "Backtrace", TimeAtMost(0.1)),
    Target("An op flat out, with the writer and Flush", kAll, "Backtrace", TimeAtMost(1.5)),
    Target("An op among 1,000 stacks", "ManyStacks", kOp, TimeAtMost(1.5)),
    Target("An op on two threads with a window", "TwoThreadsWithWindow", kOp, TimeAtMost(1.5)),
    Target("An op with a window, on the calling thread", "OpWithWindow", kOp, TimeAtMost(1)),
    Target("Flat out with a window", "FlatOut/Window", kAll, TimeAtMost(1)),
    Target("An op with the breakpoint `fault`", "Unmet/Fault", kOp, TimeAtMost(1.2)),
    Target("An op with a breakpoint on its type, file and NaNs", "Unmet/Place", kOp,
           TimeAtMost(1.2)),
    Target("An op with a breakpoint on its largest value", "Unmet/Value", kOp, TimeAtMost(1.2)),
    Target("A timed op of 16 floats with a breakpoint on NaNs", "Timed/Unmet/16", "Timed/Plain/16",
           TimeAtMost(1.2)),
    Target("The same with 65,536 floats, whose input is copied", "Timed/Unmet/65536",
           "Timed/Plain/65536", TimeAtMost(1.2)),
    Target("A region", "Region/1", "ClockGettime", TimeAtMost(2)),
    Target("A region among 1,000 siblings", "Region/1000", "ClockGettime", TimeAtMost(2)),
};

}  // namespace
