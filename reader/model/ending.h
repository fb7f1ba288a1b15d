// How a recorded run went, mostly without reading its ops.
#pragma once

#include "reader/profile/tree.h"

namespace opscope::model {

// As profile::ReadTree(), with the verdict.
absl::StatusOr<profile::Tree> ReadTreeWithEnding(const std::string& folder);

}  // namespace opscope::model
