#include "reader/query/totals.h"

#include <algorithm>

namespace opscope::reader {

Totals TotalsOf(const Op& op) {
  Totals totals;
  for (const Value& value : op.outputs) {
    if (value.health == Health::kFinite || value.nan != 0 || value.only_inf()) {
      totals.nan = totals.nan.value_or(0) + static_cast<double>(value.nan);
      totals.inf = totals.inf.value_or(0) + static_cast<double>(value.neg_inf + value.pos_inf);
    }
    if (value.range) {
      totals.min = std::min(totals.min.value_or(value.range->min), value.range->min);
      totals.max = std::max(totals.max.value_or(value.range->max), value.range->max);
    }
  }
  return totals;
}

std::optional<double> Totals::absmax() const {
  if (!min || !max) return std::nullopt;
  return std::max(*max, 0 - *min);
}

}  // namespace opscope::reader
