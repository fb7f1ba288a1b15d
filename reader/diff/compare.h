// Whether, and by how much, one output differs between two runs.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>

#include "reader/query/tensors.h"

namespace opscope::diff {

// Two numbers agree if |a - b| <= absolute + relative * max(|a|, |b|). NaN agrees with NaN.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

// The largest of an output's differences that are beyond the tolerance.
struct Gap {
  std::string what;  // "mean", "element [2, 0]", "shape"...
  std::array<std::variant<std::string, std::pair<long double, DType>>, 2> sides;
  // Both infinite where no distance applies: shapes, or a number against a NaN.
  double absolute = 0;
  double relative = 0;    // To the largest magnitude in either output.
  uint64_t elements = 0;  // How many differ, if values were compared.

  std::string TextOf(size_t side) const;
};

std::optional<Gap> CompareSummaries(const reader::Value& a, const reader::Value& b,
                                    const Tolerance& tolerance);

// The two must have one shape, and both be real or both complex.
std::optional<Gap> CompareValues(const reader::TensorValues& a, const reader::TensorValues& b,
                                 const Tolerance& tolerance);

}  // namespace opscope::diff
