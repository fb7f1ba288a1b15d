// Header-only, so that libopscope.so, which links little, reads variables as the engine does.
#pragma once

#include <cstdlib>
#include <string>

#include "runtime/format/text.h"

namespace opscope::base {

// Trimmed; empty if it is not set.
inline std::string Variable(const char* name) {
  const char* value = secure_getenv(name);
  return std::string(format::Trim(value != nullptr ? value : ""));
}

// A blank value counts as none. Does not allocate.
inline bool IsSet(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr && !format::Trim(value).empty();
}

}  // namespace opscope::base
