// Puts CPython's frames into stacks. Loading this library registers it.
#pragma once

#include "opscope/internal/view.h"

namespace opscope::cpython {

// Call with the GIL once Python is initialised; later calls do nothing. Leaves no error pending.
OPSCOPE_EXPORT void Attach();

// Says, the first time, what this version of Python lacks.
OPSCOPE_EXPORT void WarnIfUnsupported();

// Whether the process runs the minor version that this library was built for.
bool IsBuiltForThisPython();

}  // namespace opscope::cpython
