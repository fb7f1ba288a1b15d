// The RecordFunction callback, which is attached only while something is being recorded.
#pragma once

namespace opscope::pytorch {

// Attaches now if recording, and again whenever a recording starts.
void Observe();

void Pause(bool paused);

bool IsObserving();

}  // namespace opscope::pytorch
