// crashing_host CASE: dies of a real signal, or handles one and carries on.
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>

#ifdef WITH_OPSCOPE
#include "opscope/opscope.h"
#endif

int* volatile g_nowhere = nullptr;
volatile int g_zero = 0;

void Out(std::string_view text) {
  if (write(STDOUT_FILENO, text.data(), text.size()) < 0) _exit(99);
}

void Null() {
  *g_nowhere = 1;  // null write
}

void Abort() { std::abort(); }
void Trap() { __builtin_trap(); }
void Throw() { throw std::runtime_error("nobody catches"); }

void Bus() {
  *static_cast<int*>(mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, fileno(tmpfile()), 0)) = 1;
}

int Recurse(int depth) { return g_zero != 0 ? 0 : Recurse(depth + 1) + 1; }
void Overflow() { Recurse(0); }
void OverflowInThread() { std::thread(Overflow).join(); }

void NullCall() { reinterpret_cast<void (*)()>(g_nowhere)(); }
void WildCall() { reinterpret_cast<void (*)()>(g_nowhere + 0x1234567)(); }

void Smash() {
  char* frame = static_cast<char*>(__builtin_frame_address(0));
  std::memset(frame, 0x41, 256);
  Null();
}

// In a program with threads, malloc holds its arena's lock when it finds the damage.
void InMalloc() {
  std::thread([] {}).join();
  constexpr size_t kBytes = 5000;
  char* volatile block = static_cast<char*>(std::malloc(kBytes));
  char* volatile neighbour = static_cast<char*>(std::malloc(kBytes));
  std::free(block);
  std::memset(block, 0x41, 32);
  block = static_cast<char*>(std::malloc(2 * kBytes));  // malloc fails
  std::free(neighbour);
}

void LoaderLocked() {
  static std::atomic<bool> held = false;
  std::thread([] {
    dl_iterate_phdr(
        [](dl_phdr_info*, size_t, void*) {
          held = true;
          return pause();
        },
        nullptr);
  }).detach();
  while (!held) std::this_thread::yield();
  Null();
}

void TwoThreads() {
  static pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, 2);
  const auto crash = [] {
    pthread_barrier_wait(&barrier);
    Null();
  };
  std::thread(crash).detach();
  crash();
}

// Returns from main() as soon as the report has begun.
void ExitDuringReport() {
  static std::array<int, 2> ends;
  if (pipe(ends.data()) != 0 || dup2(ends[1], STDERR_FILENO) < 0) _exit(99);
  std::thread(Null).detach();
  if (char byte = 0; read(ends[0], &byte, 1) < 0) _exit(99);
}

void ClosedStandardError() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0 || dup2(ends[1], STDERR_FILENO) < 0) _exit(99);
  close(ends[0]);
  Null();
}

// Leaves room for the addresses, but not for looking them up.
void OutOfMemory() {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t bytes = pages * sysconf(_SC_PAGESIZE) + (1 << 20);
  const rlimit limit = {bytes, bytes};
  setrlimit(RLIMIT_AS, &limit);
  Null();
}

void Handle(int number, void (*handler)(int), int flags = 0) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  struct sigaction old {};
  sigaction(number, &action, &old);
  if (old.sa_handler != SIG_DFL) Out("saw a handler\n");
}

void HandlerExits() {
  Handle(SIGSEGV, [](int) {
    Out("host handler\n");
    _exit(42);
  });
  Null();
}

void HandlerRaises() {
  std::signal(SIGSEGV, [](int number) {
    Out("host handler\n");
    std::signal(number, SIG_DFL);
    std::raise(number);
  });
  Null();
}

void HandlerOnce() {
  Handle(
      SIGSEGV, [](int) { Out("host handler\n"); }, SA_RESETHAND);
  Null();
}

void HandlerOfAbortReturns() {
  Handle(SIGABRT, [](int) { Out("host handler\n"); });
  std::raise(SIGABRT);
  Abort();
}

void HandlerRepairs() {
  static void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Handle(SIGSEGV, [](int) { mprotect(page, 1, PROT_WRITE); });
  for (int i = 0; i < 1000; ++i) {
    mprotect(page, 1, PROT_NONE);
    *static_cast<volatile int*>(page) = i;
  }
  Out("carried on\n");
}

void HandlerJumps() {
  static sigjmp_buf back;
  Handle(SIGSEGV, [](int) { siglongjmp(back, 1); });
  if (sigsetjmp(back, 1) == 0) Null();
  Out("carried on\n");
  _exit(0);
}

void Ignored() {
  Handle(SIGTRAP, SIG_IGN);
  std::raise(SIGTRAP);
  Out("carried on\n");
}

void InChild() {
  if (fork() == 0) Null();
  int status = 0;
  wait(&status);
  Out(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV ? "child died\n" : "child lived\n");
}

void AfterOps() {
#ifdef WITH_OPSCOPE
  for (const char* type : {"Older", "Newer"}) opscope::Record(type, {}, {1.0});
#endif
  Null();
}

int main(int argc, char** argv) {
#define CASE(name) \
  { #name, name }
  const std::map<std::string, void (*)()> cases = {CASE(Null),
                                                   CASE(Abort),
                                                   CASE(Trap),
                                                   CASE(Throw),
                                                   CASE(Bus),
                                                   CASE(Overflow),
                                                   CASE(OverflowInThread),
                                                   CASE(NullCall),
                                                   CASE(WildCall),
                                                   CASE(Smash),
                                                   CASE(InMalloc),
                                                   CASE(LoaderLocked),
                                                   CASE(TwoThreads),
                                                   CASE(ExitDuringReport),
                                                   CASE(ClosedStandardError),
                                                   CASE(HandlerExits),
                                                   CASE(HandlerRaises),
                                                   CASE(HandlerOnce),
                                                   CASE(HandlerOfAbortReturns),
                                                   CASE(HandlerRepairs),
                                                   CASE(HandlerJumps),
                                                   CASE(Ignored),
                                                   CASE(OutOfMemory),
                                                   CASE(InChild),
                                                   CASE(AfterOps)};
  if (argc < 2) return 2;
  cases.find(argv[1])->second();
}
