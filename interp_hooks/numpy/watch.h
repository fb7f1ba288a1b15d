// The short way for a call while the engine is idle under OPSCOPE_MODE=WATCH.
#pragma once

#include "interp_hooks/numpy/observe.h"

namespace opscope::numpy {

// Whether the call has simply computed a finite result. If false, it may have all the same.
bool IsUnremarkable(Function function, const Arguments& arguments, PyObject* result);

// At the end of the life of an array that owns its memory.
void ForgetTest(const Array& array);

// Whether this thread has raised the flag of an invalid operation, an overflow or a division by 0.
bool FlagsAreUp();

}  // namespace opscope::numpy
