// Holds the cache of native stacks to libunwind's own unw_backtrace(), and to libgcc's unwinder.
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <libunwind.h>
#include <ucontext.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <set>
#include <string>
#include <utility>

#include "runtime/stack/native_cache.h"
#include "tests/stack/call_tree.h"

std::vector<CallTreeFunction>& CallTreeFunctions() {
  static std::vector<CallTreeFunction> functions;
  return functions;
}

namespace {

struct Tally {
  opscope::stack::NativeCache cache;
#ifdef __aarch64__
  bool ask_libunwind = false;  // Here unw_backtrace() of version 1.6 crashes on some frames.
#else
  bool ask_libunwind = true;
#endif
  std::string plugin;  // The one that is loaded.
  uint64_t captures = 0;
  uint64_t mismatches = 0;
  uint64_t unwound = 0;
  uint64_t last_serial = 0;
};

Tally* g_tally = nullptr;
Path* g_path = nullptr;

// Collects, for each frame, an address within its call or that of its interrupted instruction.
_Unwind_Reason_Code AddFrame(_Unwind_Context* frame, void* data) {
  int interrupted = 0;
  const uintptr_t pc = _Unwind_GetIPInfo(frame, &interrupted);
  if (pc != 0) static_cast<std::vector<uintptr_t>*>(data)->push_back(pc - 1 + interrupted);
  return _URC_NO_REASON;
}

__attribute__((noinline)) void Compare() {
  const opscope::stack::KnownStack& known = g_tally->cache.Find(__builtin_frame_address(0));
  const auto& frames = known.stack.frames;

  static std::vector<uintptr_t> exact;
  exact.clear();
  _Unwind_Backtrace(AddFrame, &exact);
#if defined(__aarch64__) && UNW_VERSION >= UNW_VERSION_CODE(1, 8)  // It may stop short of _start.
  if (exact.size() == frames.size() + 2) exact.pop_back();
#endif
  bool same = std::equal(exact.begin() + 1, exact.end(), frames.begin(), frames.end(),
                         [](uintptr_t pc, const auto& frame) { return pc == frame.pc; });
  if (g_tally->ask_libunwind) {
    std::array<void*, 256> expected;  // NOLINT
    const int depth = unw_backtrace(expected.data(), expected.size());
    same &= std::equal(expected.begin() + 1, expected.begin() + depth, frames.begin(), frames.end(),
                       [](void* pc, const auto& frame) {
                         return reinterpret_cast<uintptr_t>(pc) - frame.pc <= 1;
                       });
  }
  for (const opscope::stack::Placement* placement : known.stack.placements) {
    same &=
        placement == nullptr || placement->permanent || placement->loader_name == g_tally->plugin;
  }
  ++g_tally->captures;
  g_tally->mismatches += same ? 0 : 1;
  g_tally->unwound += known.serial == 0 || known.serial > g_tally->last_serial ? 1 : 0;
  g_tally->last_serial = std::max(g_tally->last_serial, known.serial);
}

void Continue() { CallTreeFunctions()[0](*g_path, 0); }

bool g_in_fiber = false;

[[maybe_unused]] void ThroughSignal(Path& path, uint32_t size) {
  g_path = &path;
  // On a fiber, the kernel cannot tell whether the alternate stack is in use.
  raise(size % 2 == 0 || g_in_fiber ? SIGUSR1 : SIGUSR2);
}

void OnFiber(Path& path, uint32_t size) {
  static std::array<std::vector<char>, 2> stacks;
  g_path = &path;
  if (std::exchange(g_in_fiber, true)) return Continue();
  std::vector<char>& stack = stacks[size % stacks.size()];
  stack.resize(size_t{256} << 10);
  ucontext_t caller;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  fiber.uc_link = &caller;
  makecontext(&fiber, Continue, 0);
  swapcontext(&caller, &fiber);
  g_in_fiber = false;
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

void Follow(const std::vector<Hop>& hops) {
  Path path = {hops.data(), hops.data() + hops.size(), Compare};
  CallTreeFunctions()[0](path, 0);
}

class NativeCache : public testing::Test {
 protected:
  NativeCache() { g_tally = &tally_; }
  ~NativeCache() override { CallTreeFunctions() = functions_; }

  const std::vector<CallTreeFunction> functions_ = CallTreeFunctions();
  Tally tally_;
  std::mt19937 random_{1};
};

TEST_F(NativeCache, AgreesOnRandomCallTrees) {
  const char* asked = std::getenv("TEST_CAPTURES");
  const uint64_t captures = asked != nullptr ? std::strtoull(asked, nullptr, 10) : 200'000;
  ASSERT_GE(CallTreeFunctions().size(), 8 * 7);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They have their own ways.
  static std::array<char, size_t{256} << 10> signal_stack;
  const stack_t alternate = {.ss_sp = signal_stack.data(), .ss_size = signal_stack.size()};
  ASSERT_EQ(sigaltstack(&alternate, nullptr), 0);
  struct sigaction action {};
  action.sa_handler = [](int) { Continue(); };
  action.sa_flags = SA_NODEFER;
  sigaction(SIGUSR1, &action, nullptr);
  action.sa_flags |= SA_ONSTACK;
  sigaction(SIGUSR2, &action, nullptr);
  CallTreeFunctions().push_back(ThroughSignal);
  CallTreeFunctions().push_back(OnFiber);
#endif
  std::vector<std::vector<Hop>> paths(1000);
  for (size_t i = 0; i < paths.size(); ++i) paths[i] = RandomPath(random_, paths[i / 2]);
  for (size_t next = 0; tally_.captures < captures;) {
    next = random_() % 4 == 0 ? random_() % paths.size() : (next + 1) % paths.size();
    if (random_() % 64 == 0) paths[next] = RandomPath(random_, paths[random_() % paths.size()]);
    Follow(paths[next]);
  }
  EXPECT_EQ(tally_.mismatches, 0);
  // Or the cache would not have been put to the test.
  EXPECT_LT(tally_.unwound, captures / 4);
  std::printf("%lu captures, %lu unwound\n", tally_.captures, tally_.unwound);
}

// Their frames are alike, so the stacks below them differ in one word.
template <int kNumber>
void OneOfMany(Path& path, uint32_t /*size*/) {
  CallTreeFunctions()[0](path, kNumber);
  asm volatile("");  // Not a tail call.
}

TEST_F(NativeCache, TellsApartManyCallersOfOneSite) {
  constexpr int kCallers = 256;
  []<int... kNumbers>(std::integer_sequence<int, kNumbers...>) {
    CallTreeFunctions().insert(CallTreeFunctions().end(), {OneOfMany<kNumbers>...});
  }
  (std::make_integer_sequence<int, kCallers>());
  while (tally_.captures < 20'000) {
    Follow({{static_cast<uint32_t>(functions_.size() + random_() % kCallers), 0}});
  }
  EXPECT_EQ(tally_.mismatches, 0);
  EXPECT_LT(tally_.unwound, 4 * kCallers);
}

TEST_F(NativeCache, NoticesAnotherLibraryInTheSamePlace) {
  constexpr int kPlugins = 5;
  constexpr int kLoads = 100;
  static void (*plugin)(Path&, CallTreeFunction);
  const auto through_plugin = static_cast<uint32_t>(functions_.size());
  CallTreeFunctions().push_back([](Path& path, uint32_t) { plugin(path, CallTreeFunctions()[0]); });
  std::vector<std::vector<Hop>> paths(10);
  for (std::vector<Hop>& path : paths) {
    path = RandomPath(random_, {});
    path[random_() % path.size()].function = through_plugin;
  }
  tally_.ask_libunwind = false;  // unw_backtrace() remembers frames of unloaded code.
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::set<void*> places;
  for (int load = 0; load < kLoads; ++load) {
    const std::string variant = std::to_string(1 + random_() % kPlugins);
    tally_.plugin = folder / ("libstack_plugin_" + variant + ".so");
    void* library = dlopen(tally_.plugin.c_str(), RTLD_NOW);
    ASSERT_NE(library, nullptr) << dlerror();
    void* entry = dlsym(library, "ThroughPlugin");
    places.insert(entry);
    plugin = reinterpret_cast<decltype(plugin)>(entry);
    for (int i = 0; i < 100; ++i) Follow(paths[random_() % paths.size()]);
    ASSERT_EQ(dlclose(library), 0);
  }
  EXPECT_EQ(tally_.mismatches, 0);
  // Or the cache would not have been put to the test.
  EXPECT_LT(places.size(), kPlugins);
  EXPECT_LT(tally_.unwound, tally_.captures / 4);
}

}  // namespace
