// The short way for a call while the engine is idle under OPSCOPE_MODE=WATCH.
#pragma once

#include "interp_hooks/numpy/observe.h"

namespace opscope::numpy {

// Whether the call has simply computed a finite result. If false, it may have all the same.
bool IsUnremarkable(Function function, const Arguments& arguments, PyObject* result);

inline constexpr int64_t kSizeWorthTheFlags = 1 << 15;

// At the end of the life of an array of that size that owns its memory.
void ForgetLarge(const Array& array);

// Declares that the instruction neither calls, nor jumps, nor stores into an object.
void SetQuietOpcode(uint8_t opcode);

// Whether this thread has raised the flag of an invalid operation, an overflow or a division by 0.
bool FlagsAreUp();

}  // namespace opscope::numpy
