// An op's outputs taken together, for conditions and plots.
#pragma once

#include <optional>

#include "reader/store/op.h"

namespace opscope::reader {

// Each is nothing if no output has it.
struct Totals {
  std::optional<double> absmax() const;

  std::optional<double> nan;
  std::optional<double> inf;
  std::optional<double> min;
  std::optional<double> max;
};

Totals TotalsOf(const Op& op);

}  // namespace opscope::reader
