// Lets the copy of a crashed process run ordinary code. It has only the crashed thread, so a lock
// that was held stays held, and its heap may be what is broken.
#pragma once

#include <cstdint>

namespace opscope::traceback {

// Called once, while all is well.
void FindLoadedObjects();

// The path and load bias of the object that holds `address`, or null. Async-signal-safe.
const char* ObjectAt(uintptr_t address, uintptr_t& bias);

// Gives every loaded object a new heap, and a dl_iterate_phdr() that takes no lock. There is no
// way back.
void LeaveWreckBehind();

}  // namespace opscope::traceback
