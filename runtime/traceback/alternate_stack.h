// A thread whose stack has overflowed can handle the signal only on another stack.
#pragma once

namespace opscope::traceback {

// For the calling thread, until it ends, unless it has one.
void GiveAlternateStack();

// For threads that the objects loaded so far, libstdc++ among them, start from now on.
void GiveNewThreadsAlternateStacks();

}  // namespace opscope::traceback
