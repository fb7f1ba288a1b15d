// Holds the cache of native stacks to libunwind's own unw_backtrace().
#define UNW_LOCAL_ONLY
#include <gtest/gtest.h>
#include <libunwind.h>
#include <ucontext.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <random>

#include "runtime/stack/native_cache.h"
#include "tests/stack/call_tree.h"

std::vector<CallTreeFunction>& CallTreeFunctions() {
  static std::vector<CallTreeFunction> functions;
  return functions;
}

namespace {

struct Tally {
  opscope::stack::NativeCache cache;
  uint64_t captures = 0;
  uint64_t mismatches = 0;
  uint64_t unwound = 0;
  uint64_t last_serial = 0;
};

Tally* g_tally = nullptr;
Path* g_path = nullptr;

__attribute__((noinline)) void Compare() {
  const opscope::stack::KnownStack& known = g_tally->cache.Find(__builtin_frame_address(0));
  std::array<void*, 256> expected;  // NOLINT
  const size_t depth = unw_backtrace(expected.data(), expected.size());
  const auto& frames = known.stack.frames;
  bool same = frames.size() + 1 == depth;
  for (size_t i = 0; same && i < frames.size(); ++i) {
    // A return address, or an interrupted instruction.
    same = reinterpret_cast<uintptr_t>(expected[i + 1]) - frames[i].pc <= 1;
  }
  ++g_tally->captures;
  g_tally->mismatches += same ? 0 : 1;
  g_tally->unwound += known.serial == 0 || known.serial > g_tally->last_serial ? 1 : 0;
  g_tally->last_serial = std::max(g_tally->last_serial, known.serial);
}

void Continue() { CallTreeFunctions()[0](*g_path, 0); }

void ThroughSignal(Path& path, uint32_t /*size*/) {
  g_path = &path;
  raise(SIGUSR1);
}

void OnFiber(Path& path, uint32_t size) {
  static std::array<std::vector<char>, 2> stacks;
  static bool in_fiber = false;
  g_path = &path;
  if (std::exchange(in_fiber, true)) return Continue();
  std::vector<char>& stack = stacks[size % stacks.size()];
  stack.resize(size_t{256} << 10);
  ucontext_t caller;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  fiber.uc_link = &caller;
  makecontext(&fiber, Continue, 0);
  swapcontext(&caller, &fiber);
  in_fiber = false;
}

// Paths are short and made of few sizes, so that many end at the same address with much in common.
std::vector<Hop> RandomPath(std::mt19937& random, const std::vector<Hop>& relative) {
  const auto hop = [&] {
    return Hop{static_cast<uint32_t>(random() % CallTreeFunctions().size()),
               static_cast<uint32_t>(random() % 6)};
  };
  std::vector<Hop> path = relative;
  if (path.size() < 2 || random() % 4 == 0) {
    path.resize(1 + random() % 8);
    std::ranges::generate(path, hop);
  } else if (Hop& changed = path[random() % path.size()]; random() % 2 == 0) {
    changed = hop();
  } else {
    // Moves stack space from one frame to another.
    std::swap(changed.size, path[random() % path.size()].size);
  }
  return path;
}

TEST(NativeCache, AgreesWithLibunwindOnRandomCallTrees) {
  const char* asked = std::getenv("TEST_CAPTURES");
  const uint64_t captures = asked != nullptr ? std::strtoull(asked, nullptr, 10) : 200'000;
  ASSERT_GE(CallTreeFunctions().size(), 8 * 7);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They have their own ways.
  struct sigaction action {};
  action.sa_handler = [](int) { Continue(); };
  action.sa_flags = SA_NODEFER;
  sigaction(SIGUSR1, &action, nullptr);
  CallTreeFunctions().push_back(ThroughSignal);
  CallTreeFunctions().push_back(OnFiber);
#endif
  Tally tally;
  g_tally = &tally;
  std::mt19937 random(1);
  std::vector<std::vector<Hop>> paths(1000);
  for (size_t i = 0; i < paths.size(); ++i) paths[i] = RandomPath(random, paths[i / 2]);
  for (size_t next = 0; tally.captures < captures;) {
    next = random() % 4 == 0 ? random() % paths.size() : (next + 1) % paths.size();
    if (random() % 64 == 0) paths[next] = RandomPath(random, paths[random() % paths.size()]);
    Path path = {paths[next].data(), paths[next].data() + paths[next].size(), Compare};
    CallTreeFunctions()[0](path, 0);
  }
  EXPECT_EQ(tally.mismatches, 0);
  // Or the cache would not have been put to the test.
  EXPECT_LT(tally.unwound, captures / 4);
  std::printf("%lu captures, %lu unwound\n", tally.captures, tally.unwound);
}

}  // namespace
