// The report of a fatal signal.
#pragma once

#include <ucontext.h>

#include <array>
#include <csignal>
#include <string_view>

namespace opscope::traceback {

struct FatalSignal {
  int number;
  std::string_view name;
};

inline constexpr auto kFatalSignals = std::to_array<FatalSignal>({{SIGSEGV, "SIGSEGV"},
                                                                  {SIGBUS, "SIGBUS"},
                                                                  {SIGILL, "SIGILL"},
                                                                  {SIGFPE, "SIGFPE"},
                                                                  {SIGTRAP, "SIGTRAP"},
                                                                  {SIGABRT, "SIGABRT"}});

// The arguments of a signal handler that is still running on this thread.
struct Crash {
  int signal;
  siginfo_t* info;
  ucontext_t* context;
};

void PrepareCrashReports();

// Prints the signal and its stack, and puts them into the recording. Async-signal-safe, and ends
// within seconds whatever state the process is in. Call it with all signals blocked.
void ReportCrash(const Crash& crash);

// Sends the crash's signal to this thread, with its details where that is possible.
void SendAgain(const Crash& crash);

}  // namespace opscope::traceback
