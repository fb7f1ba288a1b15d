#include "reader/diff/compare.h"

#include <charconv>
#include <cmath>

#include "reader/query/elements.h"
#include "reader/report/phrases.h"
#include "runtime/core/format/dtypes.h"

namespace opscope::diff {
namespace {

using reader::TensorValues;
using reader::Value;
using Number = long double;  // Holds every 64-bit integer.
using Typed = std::pair<Number, DType>;

// With all the digits that it takes to tell it from its neighbours in its type.
std::string Exact(Number number, DType dtype) {
  std::array<char, 48> text{};
  char* const end = text.data() + text.size();
  const bool narrow = format::IsFloating(dtype) && dtype != DType::kFloat64 &&
                      dtype != DType::kComplex128 && static_cast<float>(number) == number;
  if (narrow) return {text.data(), std::to_chars(text.data(), end, static_cast<float>(number)).ptr};
  return {text.data(), std::to_chars(text.data(), end, static_cast<double>(number)).ptr};
}

// 0 if they agree.
Number Excess(Number a, Number b, Number scale, const Tolerance& tolerance) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  if (!std::isfinite(a) || !std::isfinite(b)) return HUGE_VALL;
  const Number distance = std::abs(a - b);
  return distance > tolerance.absolute + tolerance.relative * scale ? distance : 0;
}

double Relative(Number distance, Number magnitude) {
  return magnitude > 0 ? static_cast<double>(distance / magnitude) : HUGE_VAL;
}

std::string ElementName(const TensorValues& values, size_t number) {
  const size_t parts = format::InfoOf(values.dtype).parts;
  const std::string name =
      values.shape.empty() ? "value"
                           : "element [" + reader::IndexText(values.shape, number / parts) + "]";
  return parts == 1 ? name : name + (number % 2 == 0 ? ", real part" : ", imaginary part");
}

std::string NonFinite(const Value& value) { return value.not_finite() ? CountsOf(value) : "none"; }

bool HasCounts(const Value& value) { return (value.nan | value.neg_inf | value.pos_inf) != 0; }

}  // namespace

std::string Gap::TextOf(size_t side) const {
  const Typed* number = std::get_if<Typed>(&sides[side]);
  return number != nullptr ? Exact(number->first, number->second) : std::get<0>(sides[side]);
}

std::optional<Gap> CompareSummaries(const Value& a, const Value& b, const Tolerance& tolerance) {
  if ((a.shape && b.shape && *a.shape != *b.shape) || (a.size && b.size && *a.size != *b.size)) {
    return Gap{"shape", {TypeOf(a), TypeOf(b)}, HUGE_VAL, HUGE_VAL};
  }
  if (a.health == reader::Health::kUnknown || b.health == reader::Health::kUnknown) return {};
  if (a.health != b.health ||
      (HasCounts(a) && HasCounts(b) &&
       std::tie(a.nan, a.neg_inf, a.pos_inf) != std::tie(b.nan, b.neg_inf, b.pos_inf))) {
    return Gap{"NaN and Inf", {NonFinite(a), NonFinite(b)}, HUGE_VAL, HUGE_VAL};
  }
  if (!a.range || !b.range) return {};
  using reader::Range;
  const double magnitude = std::max(a.range->magnitude(), b.range->magnitude());
  std::optional<Gap> gap;
  for (const auto& [name, figure] :
       {std::pair("max", &Range::max), {"min", &Range::min}, {"mean", &Range::mean}}) {
    const double x = (*a.range).*figure;
    const double y = (*b.range).*figure;
    // A mean may be near 0 although each element is large, and off by its own allowance.
    const double scale = figure == &Range::mean ? magnitude : std::max(std::abs(x), std::abs(y));
    const auto excess = static_cast<double>(Excess(x, y, scale, tolerance));
    if (excess <= (gap ? gap->absolute : 0)) continue;
    gap = {a.size == 1 ? "value" : name,
           {Typed(x, a.dtype), Typed(y, b.dtype)},
           excess,
           Relative(excess, magnitude)};
  }
  return gap;
}

std::optional<Gap> CompareValues(const TensorValues& a, const TensorValues& b,
                                 const Tolerance& tolerance) {
  if (a.dtype == b.dtype && a.bytes == b.bytes) return {};
  const reader::Elements of_a(a);
  const reader::Elements of_b(b);
  const size_t count = SizeOf(a) * of_a.parts();
  Number magnitude = 0;
  Number largest = 0;
  size_t worst = 0;
  uint64_t differing = 0;
  for (size_t i = 0; i < count; ++i) {
    const Number x = of_a.Number(i);
    const Number y = of_b.Number(i);
    const Number scale = std::max(std::abs(x), std::abs(y));
    if (std::isfinite(scale)) magnitude = std::max(magnitude, scale);
    const Number excess = Excess(x, y, scale, tolerance);
    differing += excess > 0 ? 1 : 0;
    if (excess > largest) worst = i;
    largest = std::max(largest, excess);
  }
  if (differing == 0) return {};
  return Gap{ElementName(a, worst),
             {Typed(of_a.Number(worst), a.dtype), Typed(of_b.Number(worst), b.dtype)},
             static_cast<double>(largest),
             Relative(largest, magnitude),
             differing};
}

}  // namespace opscope::diff
