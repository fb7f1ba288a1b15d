// Exceptions that nothing catches, in the main thread and in others.
#pragma once

#include "opscope/internal/view.h"

namespace opscope::cpython {

// Whether the environment or a recording has turned tracebacks on. Loads the engine only then.
OPSCOPE_EXPORT bool TracebacksAreOn();

// Puts opscope in front of sys.excepthook and threading.excepthook, once. Needs the GIL. While
// tracebacks are off, the hooks only print the note that Python 3.10 would not.
OPSCOPE_EXPORT void InstallExceptHooks();

}  // namespace opscope::cpython
