// Runs in a signal handler, perhaps on a small stack: no allocation and no lock.
//
// All that can fault or hang (walking the stack, asking interpreters, reading debug information)
// is done by a copy of the process, under a time limit. The copy leaves the addresses that it finds
// in shared memory, so if it fails they can still be printed raw.
#include "runtime/traceback/crash.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <new>
#include <utility>

#include "runtime/traceback/crash_stack.h"
#include "runtime/traceback/last_words.h"
#include "runtime/traceback/survivor.h"

namespace opscope::traceback {
namespace {

constexpr size_t kMaxWalkedFrames = size_t{1} << 22;
constexpr size_t kReportStackBytes = size_t{2} << 20;

constinit std::atomic<bool> g_emulated = false;

// Cuts what does not fit.
class Line {
 public:
  Line& operator<<(std::string_view text) {
    size_ += text.copy(bytes_.data() + size_, bytes_.size() - size_);
    return *this;
  }
  Line& Number(uint64_t value, int base) {
    size_ = std::to_chars(bytes_.data() + size_, bytes_.end(), value, base).ptr - bytes_.data();
    return *this;
  }
  Line& Address(uintptr_t value) { return (*this << "0x").Number(value, 16); }
  std::string_view text() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 400> bytes_;
  size_t size_ = 0;
};

#ifdef __aarch64__
auto& ProgramCounter(ucontext_t& context) { return context.uc_mcontext.pc; }
auto& StackPointer(ucontext_t& context) { return context.uc_mcontext.sp; }
uintptr_t PopReturnAddress(ucontext_t& context) { return context.uc_mcontext.regs[30]; }
#else
auto& ProgramCounter(ucontext_t& context) { return context.uc_mcontext.gregs[REG_RIP]; }
auto& StackPointer(ucontext_t& context) { return context.uc_mcontext.gregs[REG_RSP]; }
uintptr_t PopReturnAddress(ucontext_t& context) {
  StackPointer(context) += sizeof(uintptr_t);
  return reinterpret_cast<const uintptr_t*>(StackPointer(context))[-1];
}
#endif

uintptr_t FaultAddress(const Crash& crash) {
  return reinterpret_cast<uintptr_t>(crash.info->si_addr);
}

bool IsWildCall(const Crash& crash) {
  return crash.signal == SIGSEGV && crash.info->si_code > 0 &&
         FaultAddress(crash) == static_cast<uintptr_t>(ProgramCounter(*crash.context));
}

std::string_view ArithmeticCause(int code) {
  switch (code) {
    case FPE_INTDIV:
      return "integer division by zero or overflow";
    case FPE_FLTDIV:
      return "floating-point division by zero";
    case FPE_FLTOVF:
      return "floating-point overflow";
    case FPE_FLTINV:
      return "invalid floating-point operation";
    default:
      return "arithmetic error";
  }
}

void DescribeCause(const Crash& crash, Line& line) {
  constexpr uintptr_t kNearStack = 64 << 10;
  const siginfo_t& info = *crash.info;
  if (info.si_code <= 0 && info.si_pid != getpid()) {
    (line << "sent by process ").Number(info.si_pid, 10);
  } else if (info.si_code <= 0) {
    line << (crash.signal == SIGABRT ? "aborted" : "raised by the program");
  } else if (crash.signal == SIGFPE) {
    line << ArithmeticCause(info.si_code);
  } else if (crash.signal == SIGILL || crash.signal == SIGTRAP) {
    line << (crash.signal == SIGILL ? "illegal instruction" : "trap");
  } else if (info.si_code == SI_KERNEL) {
    line << "invalid memory access";  // The processor does not say where.
  } else if (IsWildCall(crash)) {
    (line << "call to invalid address ").Address(FaultAddress(crash));
  } else if (crash.signal == SIGSEGV &&
             FaultAddress(crash) - StackPointer(*crash.context) + kNearStack < 2 * kNearStack) {
    line << "stack overflow";
  } else {
    (line << "invalid memory access at ").Address(FaultAddress(crash));
  }
}

// With libgcc, which unlike libunwind needs no lock. It reads wherever the stack points it to.
void WalkStack(const Crash& crash, CrashStack& stack) {
  ucontext_t& context = *crash.context;
  if (IsWildCall(crash)) {
    // There is no code to unwind from, so go on as if the call had not been made yet.
    stack.Add(ProgramCounter(context), StackPointer(context));
    ProgramCounter(context) = static_cast<intptr_t>(PopReturnAddress(context) - 1);
  }
  struct Walk {
    CrashStack& stack;
    uintptr_t first_pc;
    bool started = false;
  } walk{stack, static_cast<uintptr_t>(ProgramCounter(context))};
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* data) {
        Walk& walk = *static_cast<Walk*>(data);
        int interrupted = 0;
        const uintptr_t pc = _Unwind_GetIPInfo(frame, &interrupted);
        walk.started |= interrupted != 0 && pc == walk.first_pc;
        if (walk.started && pc != 0) {
          walk.stack.Add(interrupted != 0 ? pc : pc - 1, _Unwind_GetCFA(frame));
        }
        return walk.stack.count() < kMaxWalkedFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &walk);
}

struct Shared {
  CrashStack stack;
  Line cause;
  CrashReport report;
  bool walked = false;
};

[[noreturn]] void RunCopy(const Crash& crash, Shared& shared) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // If this copy faults, that is not the host's business, and no reason for a core file.
  struct sigaction leave {};
  leave.sa_handler = [](int) { syscall(SYS_exit_group, 1); };
  leave.sa_flags = SA_ONSTACK;
  for (const FatalSignal& fatal : kFatalSignals) {
    sigaction(fatal.number, &leave, nullptr);
    sigaddset(&leave.sa_mask, fatal.number);
  }
  sigprocmask(SIG_UNBLOCK, &leave.sa_mask, nullptr);
  if (!std::exchange(shared.walked, true)) WalkStack(crash, shared.stack);
  if (shared.stack.count() == 0) {
    shared.stack.Add(ProgramCounter(*crash.context), StackPointer(*crash.context));
  }

  static Shared* argument;
  static ucontext_t roomy;
  argument = &shared;
  void* memory = mmap(nullptr, kReportStackBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory != MAP_FAILED && getcontext(&roomy) == 0) {
    roomy.uc_stack = {.ss_sp = memory, .ss_size = kReportStackBytes};
    makecontext(
        &roomy,
        [] {
          LeaveWreckBehind();
          WriteCrashReport(argument->stack, argument->report);
          syscall(SYS_exit_group, 0);
        },
        0);
    setcontext(&roomy);
  }
  for (;;) syscall(SYS_exit_group, 1);
}

void RunCopyAndWait(const Crash& crash, Shared& shared, int limit_ms) {
  // Not fork(), which runs the host's handlers and takes malloc's locks. No SIGCHLD either.
  auto copy = static_cast<pid_t>(syscall(SYS_clone, 0, 0, 0, 0, 0));
  if (copy < 0 && errno == EINVAL) {  // Linux takes these flags, but qemu-user does not.
    g_emulated = true;
    copy = static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  }
  if (copy == 0) RunCopy(crash, shared);
  if (copy < 0) return;
  constexpr int kStepMs = 2;
  for (int waited = 0; waited < limit_ms; waited += kStepMs) {
    if (waitpid(copy, nullptr, WNOHANG | __WALL) != 0) return;
    poll(nullptr, 0, kStepMs);
  }
  kill(copy, SIGKILL);
  waitpid(copy, nullptr, __WALL);
}

void AppendPlace(uintptr_t pc, Line& line) {
  uintptr_t bias = 0;
  if (const char* path = ObjectAt(pc, bias)) line << path << "+";
  line.Address(pc - bias);
}

void PrintRaw(const CrashStack& stack) {
  if (stack.count() > 0) Say("the stack has no symbols here; most recent call last:");
  for (size_t i = stack.kept(); i-- > 0;) {
    Line line;
    AppendPlace(stack.Kept(i).pc, line << "  ");
    Say(line.text());
    if (i == CrashStack::kInner && stack.left_out() > 0) Say("  ...");
  }
}

}  // namespace

void PrepareCrashReports() { FindLoadedObjects(); }

void SendAgain(const Crash& crash) {
  siginfo_t info = *crash.info;
  info.si_signo = crash.signal;
  // An emulator would take the details of a fault for a fault of its own.
  if (g_emulated ||
      syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), crash.signal, &info) != 0) {
    raise(crash.signal);
  }
}

void ReportCrash(const Crash& crash) {
  const std::string_view name =
      std::ranges::find(kFatalSignals, crash.signal, &FatalSignal::number)->name;
  {
    Line heading;
    DescribeCause(crash, heading << "fatal signal " << name << " (");
    AppendPlace(ProgramCounter(*crash.context), heading << ") at ");
    Say(heading.text());
  }
  void* memory =
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return;
  Shared& shared = *new (memory) Shared;
  DescribeCause(crash, shared.cause);
  shared.report = {.signal = crash.signal, .name = name, .cause = shared.cause.text()};

  RunCopyAndWait(crash, shared, 4000);
  if (!shared.report.printed) {
    shared.report.with_scripts = false;  // An interpreter's state may be what is broken.
    RunCopyAndWait(crash, shared, 4000);
  }
  if (!shared.report.printed) PrintRaw(shared.stack);
}

}  // namespace opscope::traceback
