// Runs Python code where it may raise, soon after a callback that may not. Needs the GIL.
#pragma once

#include "interp_hooks/cpython/object.h"

namespace opscope::python {

// Calls `action` before this thread's innermost frame runs its next instruction; if the thread has
// no frame, soon in the main thread. If `action` returns an exception, that frame raises it.
bool AtSafePoint(cpython::Ref action);

// Whether this thread should leave it at that: its action is still due, or it runs a trace
// function, as at pdb's prompt. Needs no GIL.
bool IsBetweenSafePoints();

}  // namespace opscope::python
