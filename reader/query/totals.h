// What conditions and plots need from an op's record, with its outputs taken together.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reader/store/op.h"

namespace opscope::reader {

struct Totals {
  // Several times as fast as reading the whole op. False unless `record` is opscope's, of that op.
  bool Scan(std::string_view record, uint64_t op_id);
  void Set(const Op& op);

  std::optional<double> absmax() const;

  int64_t step = 0;
  std::optional<double> duration;  // Seconds.
  std::string module;
  std::vector<DType> dtypes;
  // Nothing if no output has them.
  std::optional<double> nan;
  std::optional<double> inf;
  std::optional<double> min;
  std::optional<double> max;
};

}  // namespace opscope::reader
