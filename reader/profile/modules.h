// Where an op belongs in the tree of a model's modules.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "runtime/core/op_traits.h"

namespace opscope::profile {

// Such as {"backward", "blocks", "2", "mlp"}.
inline std::vector<std::string> ModulePath(uint32_t flags, const std::string& module) {
  std::vector<std::string> path = absl::StrSplit(module, '.', absl::SkipEmpty());
  const char* phase = (flags & internal::kOpBackward) != 0 ? "backward" : "forward";
  path.insert(path.begin(), (flags & internal::kOpOptimizer) != 0 ? "optimizer" : phase);
  return path;
}

}  // namespace opscope::profile
