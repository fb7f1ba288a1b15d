// What a recording may have missed. Each function gives a reason, or an empty text for none.
#pragma once

#include <string>

#include "reader/info.h"

namespace opscope::reader {

inline bool KeepsNoHealth(pb::TensorDebugMode mode) {
  return mode == pb::NO_TENSOR || mode == pb::SHAPE;
}

// As far as a process's metadata tells.
std::string WhyBlind(const Metadata& metadata, pb::TensorDebugMode mode, bool has_ops);

std::string WhyUnknown(const Recording& recording, const Info& info);

}  // namespace opscope::reader
