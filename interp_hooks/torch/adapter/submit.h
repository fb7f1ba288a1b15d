// The one way to the engine. Ops on a device wait in a queue for their summaries, and while any
// waits, every later op waits behind it: lineage needs the program's order.
#pragma once

#include "op.h"

namespace opscope::pytorch {

// May take the op's slots.
void Submit(Op& op);

// Whether Recorder::Tainted() knows of every op so far.
bool IsUpToDate();

// Waits for the devices and commits all that is queued.
void Drain();

}  // namespace opscope::pytorch
