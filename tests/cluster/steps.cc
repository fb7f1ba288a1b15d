// Does what its arguments say, each NAME or NAME=NUMBER, then prints "done" and exits with 7.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "ops.h"

namespace {

int64_t g_main_ops = 0;
int64_t g_thread_ops = 0;
double g_state = 1;

void Pause() {
  std::puts("paused");
  std::fflush(stdout);
  std::getchar();
}

// An op with a new stack for each `path`.
__attribute__((noinline)) void Branch(int64_t path, int depth) {
  if (depth == 0) {
    Count("Main", g_main_ops, 1);
  } else if (path % 2 == 0) {
    Branch(path / 2, depth - 1);
    asm volatile("nop");
  } else {
    Branch(path / 2, depth - 1);
    asm volatile("nop; nop");
  }
}

// The state passes through every fourth op, as a solver's does.
void Solve(int64_t ops) {
  for (; ops > 0; ops -= 4) {
    const opscope::Region region("step");
    opscope::Op update("Update", {g_state});
    g_state = g_state * 0.5 + 1;
    update.Finish({g_state});
    Count("Main", g_main_ops, 3);
  }
}

// Each thread writes to the file $ACKNOWLEDGED how many of its calls have returned.
void RaceUntilKilled(int64_t threads) {
  const size_t bytes = threads * sizeof(int64_t);
  const int fd = open(std::getenv("ACKNOWLEDGED"), O_RDWR);
  auto* counts = static_cast<std::atomic<int64_t>*>(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
  for (int thread = 0; thread < threads; ++thread) {
    std::thread([=] {
      const std::string type = "Thread" + std::to_string(thread);
      for (int64_t next = 0;;) {
        Count(type.c_str(), next, 1);
        counts[thread] = next;
      }
    }).detach();
  }
  for (int64_t path = 0;; ++path) {
    Branch(path, 12);
    usleep(200);
  }
}

// A whole job, one rank after another. The last but one has the fault, and all others receive it.
void SimulateRanks(int64_t ranks) {
  setenv("WORLD_SIZE", std::to_string(ranks).c_str(), 1);
  for (int64_t rank = 0; rank < ranks; ++rank) {
    setenv("RANK", std::to_string(rank).c_str(), 1);
    opscope::Start();
    Count("Main", 200);
    double sum = NAN;
    if (rank == ranks - 2) Spoil(sum);
    opscope::Check("sum", sum);
  }
}

void UseAllDescriptors() {
  const rlimit limit = {256, 256};
  setrlimit(RLIMIT_NOFILE, &limit);
  while (dup(STDIN_FILENO) >= 0) {
  }
}

void Do(const std::string& step, int64_t number) {
  if (step == "ops") {
    Count("Main", g_main_ops, number);
  } else if (step == "stacks") {
    for (int64_t path = 0; path < number; ++path) Branch(path, 20);
  } else if (step == "solve") {
    Solve(number);
  } else if (step == "thread") {
    std::thread([&] { Count("Thread", g_thread_ops, number); }).join();
  } else if (step == "tensors") {
    const std::vector<float> tensor(10'000, 1);
    while (number-- > 0) opscope::Record("Fill", {}, {tensor});
  } else if (step == "threads") {
    while (number-- > 0) std::thread([] { Count("Thread", g_thread_ops, 5); }).join();
  } else if (step == "spoil") {
    Spoil(g_state);
  } else if (step == "check") {
    opscope::Check("state", g_state);
  } else if (step == "flush") {
    opscope::Flush();
  } else if (step == "pause") {
    Pause();
  } else if (step == "kill") {
    raise(SIGKILL);
  } else if (step == "race") {
    RaceUntilKilled(number);
  } else if (step == "ranks") {
    SimulateRanks(number);
  } else if (step == "file-limit") {
    const rlimit limit = {static_cast<rlim_t>(number), static_cast<rlim_t>(number)};
    setrlimit(RLIMIT_FSIZE, &limit);
  } else if (step == "use-all-descriptors") {
    UseAllDescriptors();
  } else if (step == "close-all-descriptors") {
    closefrom(3);
  } else {
    std::abort();
  }
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string step = argv[i];
    const size_t equals = step.find('=');
    Do(step.substr(0, equals), equals != std::string::npos ? std::stoll(&step[equals + 1]) : 0);
  }
  std::puts("done");
  return 7;
}
