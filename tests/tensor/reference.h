// Random tensors, and what a plain loop in long double makes of them.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "opscope/internal/view.h"

namespace opscope::tensor::testing {

using internal::ElementBytes;
using internal::Summary;
using internal::View;

template <typename T>
long double Read(const char* data) {
  T value;
  std::memcpy(&value, data, sizeof value);
  return value;
}

inline long double SmallFloat(unsigned bits, int exponent_bits, int mantissa_bits, int bias,
                              bool has_infinity) {
  const int mantissa = static_cast<int>(bits % (1U << mantissa_bits));
  const int exponent = static_cast<int>((bits >> mantissa_bits) % (1U << exponent_bits));
  const long double sign = (bits >> (exponent_bits + mantissa_bits)) != 0 ? -1 : 1;
  if (has_infinity && exponent == (1 << exponent_bits) - 1) {
    return mantissa == 0 ? sign * INFINITY : NAN;
  }
  const long double fraction = std::ldexp(static_cast<long double>(mantissa), -mantissa_bits);
  return sign * (exponent == 0 ? std::ldexp(fraction, 1 - bias)
                               : std::ldexp(1 + fraction, exponent - bias));
}

template <typename Part>
long double Magnitude(const char* data) {
  const long double real = Read<Part>(data);
  const long double imaginary = Read<Part>(data + sizeof(Part));
  if (std::isnan(real) || std::isnan(imaginary)) return NAN;
  if (std::isinf(real) || std::isinf(imaginary)) return INFINITY;
  return std::min<long double>(std::hypot(real, imaginary), DBL_MAX);
}

inline long double ValueAt(DType dtype, const char* data) {
  const auto byte = static_cast<uint8_t>(*data);
  switch (dtype) {
    case DType::kFloat32:
      return Read<float>(data);
    case DType::kFloat64:
      return Read<double>(data);
    case DType::kFloat16:
      return SmallFloat(static_cast<unsigned>(Read<uint16_t>(data)), 5, 10, 15, true);
    case DType::kBFloat16:
      return SmallFloat(static_cast<unsigned>(Read<uint16_t>(data)), 8, 7, 127, true);
    case DType::kFloat8E5M2:
      return SmallFloat(byte, 5, 2, 15, true);
    case DType::kFloat8E4M3FN:
      return byte % 128 == 127 ? NAN : SmallFloat(byte, 4, 3, 7, false);
    case DType::kFloat8E4M3FNUZ:
      return byte == 128 ? NAN : SmallFloat(byte, 4, 3, 8, false);
    case DType::kFloat8E5M2FNUZ:
      return byte == 128 ? NAN : SmallFloat(byte, 5, 2, 16, false);
    case DType::kComplex64:
      return Magnitude<float>(data);
    case DType::kComplex128:
      return Magnitude<double>(data);
    case DType::kBool:
      return byte != 0 ? 1 : 0;
    case DType::kInt8:
      return Read<int8_t>(data);
    case DType::kInt16:
      return Read<int16_t>(data);
    case DType::kInt32:
      return Read<int32_t>(data);
    case DType::kInt64:
      return Read<int64_t>(data);
    case DType::kUInt8:
      return byte;
    case DType::kUInt16:
      return Read<uint16_t>(data);
    case DType::kUInt32:
      return Read<uint32_t>(data);
    case DType::kUInt64:
      return Read<uint64_t>(data);
    case DType::kUnknown:
      break;
  }
  return NAN;
}

inline void AppendRowMajor(const View& view, int axis, const char* data, std::string& bytes) {
  if (axis == view.rank) {
    bytes.append(data, ElementBytes(view.dtype));
    return;
  }
  for (int64_t i = 0; i < view.shape[axis]; ++i) {
    AppendRowMajor(view, axis + 1, data + i * view.byte_strides[axis], bytes);
  }
}

inline std::string RowMajorBytes(const View& view) {
  std::string bytes;
  AppendRowMajor(view, 0, static_cast<const char*>(view.data), bytes);
  return bytes;
}

struct Expected {
  Summary summary;
  double mean_magnitude = 0;  // The scale of the mean's rounding error.
};

inline Expected SummariseSlowly(const View& view) {
  const std::string bytes = RowMajorBytes(view);
  Summary s;
  long double sum = 0;
  long double magnitudes = 0;
  uint64_t finite = 0;
  for (size_t at = 0; at < bytes.size(); at += ElementBytes(view.dtype), ++s.size) {
    const long double value = ValueAt(view.dtype, &bytes[at]);
    if (!std::isfinite(value)) {
      ++(std::isnan(value) ? s.nan : (value > 0 ? s.pos_inf : s.neg_inf));
      continue;
    }
    ++(value == 0 ? s.zero : (value > 0 ? s.positive : s.negative));
    const auto rounded = static_cast<double>(value);
    s.min = finite == 0 ? rounded : std::min(s.min, rounded);
    s.max = finite == 0 ? rounded : std::max(s.max, rounded);
    sum += value;
    magnitudes += std::abs(value);
    ++finite;
  }
  if (finite == 0) return {s};
  s.mean = static_cast<double>(sum / finite);
  return {s, static_cast<double>(magnitudes / finite)};
}

// Memory of exactly the size that its view spans, so that a sanitizer sees any read beyond it.
class RandomTensor {
 public:
  RandomTensor(DType dtype, std::mt19937_64& random) : random_(random) {
    view_.dtype = dtype;
    ChooseLayout();
    ChooseValues();
  }

  const View& view() const { return view_; }

 private:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  void ChooseLayout() {
    constexpr int64_t kLongest[] = {1, 10000, 120, 24, 10};
    const int64_t element_bytes = ElementBytes(view_.dtype);
    view_.rank = static_cast<int>(Below(5));
    std::vector<int> order(view_.rank);
    for (int i = 0; i < view_.rank; ++i) order[i] = view_.rank - 1 - i;
    const bool dense = Below(4) == 0;
    if (!dense) std::shuffle(order.begin(), order.end(), random_);
    int64_t stride = element_bytes;
    int64_t first = misalignment_ = Below(2) == 0 ? 0 : Below(16);
    int64_t end = first + element_bytes;
    for (const int axis : order) {
      const int64_t count = Below(Below(3) == 0 ? 20 : kLongest[view_.rank]);
      const int64_t twist = dense ? -1 : Below(10);
      if (twist == 0) stride *= 2;
      if (twist == 1) stride += 1 + Below(5);
      view_.shape[axis] = count;
      view_.byte_strides[axis] = twist == 2 ? 0 : (twist == 3 ? -stride : stride);
      const int64_t reach = std::max<int64_t>(count - 1, 0) * std::abs(view_.byte_strides[axis]);
      if (twist == 3) first += reach;
      end += reach;
      if (twist != 2 && twist != 4) stride *= std::max<int64_t>(count, 1);  // 4 overlaps.
    }
    memory_.resize(end);
    view_.data = memory_.data() + first;
  }

  // Any bits; or ordinary numbers, which take the quick pass, with zeros and a few oddities.
  void ChooseValues() {
    for (char& byte : memory_) byte = static_cast<char>(random_());
    const int64_t style = Below(4);
    if (style == 0) return;
    const bool complex = view_.dtype == DType::kComplex64 || view_.dtype == DType::kComplex128;
    const size_t bytes = ElementBytes(view_.dtype) / (complex ? 2 : 1);
    for (size_t at = misalignment_; at + bytes <= memory_.size(); at += bytes) {
      char& top = memory_[at + bytes - 1];
      top = static_cast<char>((top & 0x80) | 0x3F);
      if (Below(8) == 0) std::memset(&memory_[at], 0, bytes);
      if (style == 1 && Below(500) == 0) WriteOddity(&memory_[at], bytes);
    }
  }

  void WriteOddity(char* at, size_t bytes) {
    constexpr uint64_t kLeadingBits[] = {0x7FF0, 0xFFF0, 0x7F80, 0xFF80, 0x7C00, 0xFC00,
                                         0x7FFF, 0x8000, 0x7FEF, 0x7F7F, 0x0001};
    const uint64_t bits = kLeadingBits[Below(std::size(kLeadingBits))] << 48 >> (64 - 8 * bytes);
    std::memcpy(at, &bits, bytes);
  }

  std::mt19937_64& random_;
  std::vector<char> memory_;
  int64_t misalignment_ = 0;
  View view_;
};

}  // namespace opscope::tensor::testing
