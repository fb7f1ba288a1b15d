#pragma once

#include "opscope/internal/engine.h"
#include "opscope/internal/recorder.h"

namespace opscope::pytorch {

// Only for callers that have seen a recording begin.
inline internal::Recorder& Recorder() {
  static internal::Recorder& recorder = *internal::LoadEngine()->recorder;
  return recorder;
}

}  // namespace opscope::pytorch
