// What is known of each operator, worked out once from its schema.
#pragma once

#include <ATen/record_function.h>

#include <string>
#include <vector>

#include "../common/rules.h"
#include "engine.h"

namespace opscope::pytorch {

struct Argument {
  bool read = true;
  bool written = false;
  bool statistic = false;  // Written only while training.
};

struct Operator {
  std::string name;
  const internal::Name* type = nullptr;
  Rules rules;
  uint32_t flags = 0;
  bool only_aliases = false;  // Always a view, so there is nothing to record.
  std::vector<Argument> arguments;
  size_t return_count = 0;
  int training_switch = -1;  // An index into `arguments`.
};

// Null for an event that is a mere range: an autograd node, a custom Function, a user's scope.
// The result lives as long as the process.
const Operator* OperatorOf(const at::RecordFunction& event);

}  // namespace opscope::pytorch
