#include "reader/diff/rounding.h"

#include <algorithm>

#include "reader/diff/compare.h"

namespace opscope::diff {
namespace {

constexpr size_t kTensorsRemembered = 1 << 18;

// Half the distance from 1 to the next number; 0 for a type that is exact.
double UnitOf(DType dtype) {
  switch (dtype) {
    // clang-format off
    case DType::kFloat64: case DType::kComplex128: return 0x1p-53;
    case DType::kFloat32: case DType::kComplex64: return 0x1p-24;
    case DType::kFloat16: return 0x1p-11;
    case DType::kBFloat16: return 0x1p-8;
    case DType::kFloat8E4M3FN: case DType::kFloat8E4M3FNUZ: return 0x1p-4;
    case DType::kFloat8E5M2: case DType::kFloat8E5M2FNUZ: return 0x1p-3;
    default: return 0;
      // clang-format on
  }
}

}  // namespace

// Returns the inputs' error.
double Rounding::Carry(const reader::Op& b, double own) {
  double inherited = 0;
  for (const reader::Value& input : b.inputs) {
    for (const auto& errors : errors_) {
      const auto found = errors.find(input.tensor_id);
      if (found != errors.end()) inherited = std::max<double>(inherited, found->second);
    }
  }
  if (errors_[0].size() > kTensorsRemembered) errors_[1] = std::exchange(errors_[0], {});
  for (const reader::Value& output : b.outputs) {
    errors_[0][output.tensor_id] = static_cast<float>(std::max(own, inherited));
  }
  return inherited;
}

double Rounding::Jump(const reader::Op& a, const reader::Op& b) {
  double error = 0;
  for (size_t i = 0; i < std::min(a.outputs.size(), b.outputs.size()); ++i) {
    const auto [fine, coarse] =
        std::minmax({UnitOf(a.outputs[i].dtype), UnitOf(b.outputs[i].dtype)});
    if (fine != 0 && fine != coarse) unit_ = std::max(unit_, coarse);
    const auto gap = mixed() ? CompareSummaries(a.outputs[i], b.outputs[i], {}) : std::nullopt;
    // At 1 no digit is left.
    if (gap && coarse != 0) error = std::max(error, std::min(gap->relative, 1.0));
  }
  return mixed() ? error / std::max(unit_, Carry(b, error)) : 0;
}

}  // namespace opscope::diff
