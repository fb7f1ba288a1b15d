#include "reader/diff/rounding.h"

#include <algorithm>

#include "reader/diff/compare.h"
#include "runtime/core/op_traits.h"

namespace opscope::diff {
namespace {

constexpr size_t kTensorsRemembered = 1 << 18;
constexpr double kRoundingsOfASum = 32;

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

Rounding::Error Rounding::OfInputs(const reader::Op& b) const {
  Error worst;
  for (const reader::Value& input : b.inputs) {
    Error error = {sees_all_ ? 0.0 : 1.0};
    for (const auto& errors : errors_) {
      if (const auto found = errors.find(input.tensor_id); found != errors.end())
        error = found->second;
    }
    worst = {std::max(worst.relative, error.relative), std::max(worst.magnitude, error.magnitude)};
  }
  return worst;
}

void Rounding::Remember(const reader::Op& b, double relative) {
  if (errors_[1].size() > kTensorsRemembered) errors_[0] = std::exchange(errors_[1], {});
  for (const reader::Value& output : b.outputs) {
    errors_[1][output.tensor_id] = {relative, output.range.value_or(reader::Range()).magnitude()};
  }
}

void Rounding::Pass(const reader::Op& b) { Remember(b, sees_all_ ? OfInputs(b).relative : 0); }

double Rounding::Jump(const reader::Op& a, const reader::Op& b) {
  const Error inherited = OfInputs(b);
  double error = 0;
  double telling = 0;
  for (size_t i = 0; i < std::min(a.outputs.size(), b.outputs.size()); ++i) {
    const reader::Value& x = a.outputs[i];
    const reader::Value& y = b.outputs[i];
    const auto [fine, coarse] = std::minmax({UnitOf(x.dtype), UnitOf(y.dtype)});
    if (fine != 0 && fine != coarse && coarse > unit_)
      std::tie(fine_unit_, unit_) = std::pair(fine, coarse);
    const auto gap = mixed() && coarse != 0 ? CompareSummaries(x, y, {}) : std::nullopt;
    if (!gap) continue;
    const double own = std::min(gap->relative, 1.0);  // At 1 no digit is left.
    error = std::max(error, own);
    // A sum that should be 0 is nothing but rounding in the finer run too.
    const auto is_noise = [&](const reader::Value& value) {
      return value.range && value.range->magnitude() != 0 &&
             value.range->magnitude() < kRoundingsOfASum * fine_unit_ * inherited.magnitude;
    };
    if (!is_noise(x) && !is_noise(y)) telling = std::max(telling, own);
  }
  if (!mixed()) return 0;
  Remember(b, sees_all_ ? std::max(error, inherited.relative) : error);
  return (b.flags & internal::kOpIdentity) != 0 ? 0 : telling / std::max(unit_, inherited.relative);
}

}  // namespace opscope::diff
