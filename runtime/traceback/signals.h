#pragma once

namespace opscope::traceback {

// Reports SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP and SIGABRT when they end the process. The
// host's handlers run first, with their own masks and flags, and may carry on without a report.
void InstallSignalHandlers();

}  // namespace opscope::traceback
