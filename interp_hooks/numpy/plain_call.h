#pragma once

#include "interp_hooks/numpy/observe.h"

namespace opscope::numpy {

// The usual call, in a fifth of the instructions: a few whole arrays and finite
// numbers go in by position, and one small new value comes out. False for any other.
bool TryRecordPlain(Function function, const Arguments& arguments, PyObject* result,
                    uint64_t start_ticks, uint64_t end_ticks);

}  // namespace opscope::numpy
