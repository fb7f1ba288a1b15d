// What is known about each element type.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "opscope/dtype.h"

namespace opscope::format {

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  // A number (each part of a complex one) is not finite if its bits, ANDed with `mask`, equal
  // `pattern`. A mask of 0 means that it always is finite.
  uint64_t mask = 0;
  uint64_t pattern = 0;
  int parts = 1;
};

inline constexpr uint64_t kFloat32Exponent = 0x7F800000;
inline constexpr uint64_t kFloat64Exponent = 0x7FF0000000000000;

inline constexpr auto kDTypes = std::to_array<DTypeInfo>({
    {DType::kFloat16, "float16", 0x7C00, 0x7C00},
    {DType::kBFloat16, "bfloat16", 0x7F80, 0x7F80},
    {DType::kFloat32, "float32", kFloat32Exponent, kFloat32Exponent},
    {DType::kFloat64, "float64", kFloat64Exponent, kFloat64Exponent},
    {DType::kFloat8E5M2, "float8_e5m2", 0x7C, 0x7C},
    {DType::kFloat8E4M3FN, "float8_e4m3fn", 0x7F, 0x7F},
    {DType::kFloat8E4M3FNUZ, "float8_e4m3fnuz", 0xFF, 0x80},
    {DType::kFloat8E5M2FNUZ, "float8_e5m2fnuz", 0xFF, 0x80},
    {DType::kComplex64, "complex64", kFloat32Exponent, kFloat32Exponent, 2},
    {DType::kComplex128, "complex128", kFloat64Exponent, kFloat64Exponent, 2},
    {DType::kInt8, "int8"},
    {DType::kInt16, "int16"},
    {DType::kInt32, "int32"},
    {DType::kInt64, "int64"},
    {DType::kUInt8, "uint8"},
    {DType::kUInt16, "uint16"},
    {DType::kUInt32, "uint32"},
    {DType::kUInt64, "uint64"},
    {DType::kBool, "bool"},
});

inline constexpr DTypeInfo kUnknownDType = {DType::kUnknown, "unknown"};

// For each number, its place in kDTypes, counted from 1.
inline constexpr auto kDTypePlaces = [] {
  std::array<uint8_t, 256> places{};
  for (size_t i = 0; i < kDTypes.size(); ++i)
    places[static_cast<uint8_t>(kDTypes[i].dtype)] = i + 1;
  return places;
}();

constexpr const DTypeInfo& InfoOf(DType dtype) {
  const uint8_t place = kDTypePlaces[static_cast<uint8_t>(dtype)];
  return place != 0 ? kDTypes[place - 1] : kUnknownDType;
}

// Whether the type can hold a NaN.
constexpr bool IsFloating(DType dtype) { return InfoOf(dtype).mask != 0; }

}  // namespace opscope::format
