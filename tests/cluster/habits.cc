// One habit of real programs for each argument. Each ends by printing "done" and exiting with 7.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cfenv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "ops.h"

#define REQUIRE(condition) \
  ((condition) ? void() : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

namespace {

char** g_argv = nullptr;
constexpr size_t kSmallStack = size_t{64} << 10;

[[noreturn]] void Done() {
  std::puts("done");
  std::exit(7);
}

struct Counter {
  ~Counter() {
    if (destructor != nullptr) Count(destructor, 3);
  }
  const char* destructor = nullptr;
};

Counter g_counter = [] {
  if (std::getenv("EARLY") != nullptr) Count("Constructor", 3);
  return Counter();
}();

void RequireChild(pid_t child, int wanted) {
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status));
  REQUIRE(WEXITSTATUS(status) == wanted);
}

void ForkWhileThreadsRecord() {
  std::atomic<bool> stop = false;
  const auto churn = [&](const char* type) {
    // New threads learn their stacks anew, so they are often inside the runtime's locks.
    for (int64_t next = 0; !stop;) std::thread([&] { Count(type, next, 20); }).join();
  };
  std::thread first(churn, "First");
  std::thread second(churn, "Second");
  int64_t next = 0;
  for (int i = 0; i < 20; ++i) {
    Count("Main", next, 1);
    const opscope::Region region("across the fork");
    const pid_t child = fork();
    if (child == 0) {
      Count("Child", 100);
      opscope::Stop();
      _exit(3);
    }
    RequireChild(child, 3);
  }
  stop = true;
  first.join();
  second.join();
}

void ForkWithoutRecording() {
  int64_t next = 0;
  Count("Main", next, 5);
  const pid_t child = fork();
  if (child == 0) std::exit(3);
  RequireChild(child, 3);
  REQUIRE(std::system("exit 0") == 0);
  Count("Main", next, 5);
}

void LeaveAChild() {
  Count("Main", 5);
  if (fork() != 0) raise(SIGKILL);
  std::puts("paused");
  std::fflush(stdout);
  std::getchar();
  _exit(0);
}

void ChangeFolderAndExec() {
  int64_t next = 0;
  REQUIRE(chdir("/") == 0);
  Count("Main", next, 5);
  execl(g_argv[0], g_argv[0], "fail", nullptr);
}

void ChangeFolder() {
  int64_t next = 0;
  REQUIRE(mkdir("a", 0777) == 0 && chdir("a") == 0);
  Count("Main", next, 5);
  REQUIRE(mkdir("b", 0777) == 0 && chdir("b") == 0);
  std::thread(Fail).join();
  Count("Main", next, 5);
}

// The host's files get the numbers that ours had, and nothing of ours may reach them.
void CloseAndReuseDescriptors() {
  int64_t next = 0;
  Count("Main", next, 1000);
  opscope::Flush();
  closefrom(3);
  const int own = open("own", O_RDWR | O_CREAT, 0666);
  for (int fd = own + 1; fd < 300; ++fd) REQUIRE(dup2(own, fd) == fd);
  Count("Main", next, 20'000);
  std::thread(Fail).join();
  opscope::Stop();
  struct stat status {};
  for (int fd = own; fd < 300; ++fd) REQUIRE(fstat(fd, &status) == 0 && status.st_size == 0);
}

void Daemonise() {
  Count("Main", 5);
  if (fork() != 0) std::exit(7);
  setsid();
  if (fork() != 0) _exit(0);
  REQUIRE(chdir("/") == 0);
  dup2(STDOUT_FILENO, 3);
  closefrom(4);
  for (int fd = 0; fd < 3; ++fd) close(fd);
  Count("Daemon", 5);
  opscope::Flush();
  REQUIRE(open("/dev/null", O_RDWR) == 0 && dup(3) == 1 && dup(0) == 2);
  Fail();
}

void RecordInDestructors() {
  g_counter.destructor = "Destructor";
  std::atexit([] { Count("AtExit", 3); });
  std::thread([] {
    thread_local Counter counter;
    counter.destructor = "ThreadLocal";
    Count("Thread", 3);
  }).join();
}

void ExitFromAnotherThread() {
  static std::atomic<int64_t> acknowledged = 0;
  std::thread([] {
    while (acknowledged < 10'000) std::this_thread::yield();
    Count("Thread", 3);
    Done();
  }).detach();
  for (int64_t next = 0;; acknowledged = next) Count("Main", next, 1);
}

void EndTheMainThreadFirst() {
  Count("Main", 3);
  g_counter.destructor = "Destructor";
  std::thread([] {
    Count("Thread", 3);
    std::puts("done");
  }).detach();
  pthread_exit(nullptr);
}

void SwapLibraries() {
  std::array<void*, 2> addresses{};
  for (int i = 0; i < 2; ++i) {
    void* library = dlopen(g_argv[2 + i], RTLD_NOW);
    REQUIRE(library != nullptr);
    addresses[i] = dlsym(library, "Run");
    reinterpret_cast<void (*)(double)>(addresses[i])(i == 0 ? 1 : -1);
    opscope::Flush();
    dlclose(library);
  }
  REQUIRE(addresses[0] == addresses[1]);
}

void ManyThreads() {
  int64_t next = 0;
  for (int i = 0; i < 10'000; ++i) std::thread([&] { Count("Thread", next, 1); }).join();
}

// With a page that faults below it.
stack_t SmallStack() {
  constexpr size_t kGuard = 4096;
  auto* start = static_cast<char*>(mmap(nullptr, kGuard + kSmallStack, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(start, kGuard, PROT_NONE);
  return {.ss_sp = start + kGuard, .ss_size = kSmallStack};
}

void Fibers() {
  static ucontext_t scheduler;
  static std::array<ucontext_t, 4> fibers;
  static size_t current = 0;
  static int64_t next = 0;
  for (int generation = 0; generation < 3; ++generation) {
    for (ucontext_t& fiber : fibers) {
      getcontext(&fiber);
      fiber.uc_stack = SmallStack();
      makecontext(
          &fiber,
          [] {
            for (;; swapcontext(&fibers[current], &scheduler)) {
              const opscope::Region region("fiber");
              Count("Fiber", next, 1);
              if (next == 100) Fail();
            }
          },
          0);
    }
    for (int turn = 0; turn < 40; ++turn) swapcontext(&scheduler, &fibers[current = turn % 4]);
    for (const ucontext_t& fiber : fibers) munmap(fiber.uc_stack.ss_sp, kSmallStack);
  }
}

void AlternateStack() {
  static int64_t next = 0;
  const stack_t stack = SmallStack();
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int) {
    Count("Handler", next, 1);
    if (next == 5) Fail();
  };
  sigaction(SIGUSR1, &action, nullptr);
  for (int i = 0; i < 10; ++i) raise(SIGUSR1);
  stack_t after{};
  REQUIRE(sigaltstack(nullptr, &after) == 0 && after.ss_sp == stack.ss_sp);
}

__attribute__((noinline)) void Descend(int depth, int64_t& next) {
  if (depth % 100 == 0) Count("Deep", next, 1);
  if (depth == 10'000) return Fail();
  Descend(depth + 1, next);
  asm volatile("");
}

void DeepStack() {
  int64_t next = 0;
  Descend(0, next);
}

void FloatingPointTraps() {
  const std::vector<double> awkward = {NAN,   INFINITY, -INFINITY, 1e308,
                                       1e308, 5e-324,   0.1,       __builtin_nans("")};
  const std::vector<double> large(1000, 1e308);
  const std::vector<float> tiny(1000, 1e-45F);
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_ALL_EXCEPT);  // Many AArch64 processors have only the flags.
  const int enabled = fegetexcept();
  for (int i = 0; i < 10'000; ++i) {
    const opscope::Region region("step");
    opscope::Record("Mix", {large}, {tiny, large});
  }
  opscope::SetMetadata("rate", 0.1);
  opscope::Record("Awkward", {large}, {awkward});
  opscope::Check("awkward", awkward);
  opscope::Stop();
  REQUIRE(std::fetestexcept(FE_ALL_EXCEPT) == 0 && fegetexcept() == enabled);
}

struct Habit {
  std::string_view name;
  void (*run)();
};

constexpr std::array<Habit, 17> kHabits = {{
    {"fail", Fail},
    {"fork", ForkWhileThreadsRecord},
    {"idle-fork", ForkWithoutRecording},
    {"orphan", LeaveAChild},
    {"exec", ChangeFolderAndExec},
    {"chdir", ChangeFolder},
    {"reuse-descriptors", CloseAndReuseDescriptors},
    {"daemon", Daemonise},
    {"destructors", RecordInDestructors},
    {"exit", ExitFromAnotherThread},
    {"pthread-exit", EndTheMainThreadFirst},
    {"dlclose", SwapLibraries},
    {"threads", ManyThreads},
    {"fibers", Fibers},
    {"alternate-stack", AlternateStack},
    {"deep", DeepStack},
    {"traps", FloatingPointTraps},
}};

}  // namespace

int main(int /*argc*/, char** argv) {
  g_argv = argv;
  for (const Habit& habit : kHabits) {
    if (habit.name != argv[1]) continue;
    habit.run();
    Done();
  }
}
