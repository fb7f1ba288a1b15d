#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

namespace opscope {

// Element types. The numbers are TensorFlow's.
enum class DType : uint8_t {
  kUnknown = 0,  // Recorded with its shape and no values.
  kFloat32 = 1,
  kFloat64 = 2,
  kInt32 = 3,
  kUInt8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kBFloat16 = 14,
  kUInt16 = 17,
  kComplex128 = 18,
  kFloat16 = 19,
  kUInt32 = 22,
  kUInt64 = 23,
  kFloat8E5M2 = 24,
  kFloat8E4M3FN = 25,
  kFloat8E4M3FNUZ = 26,
  kFloat8E5M2FNUZ = 28,
};

namespace internal {

constexpr int ElementBytes(DType dtype) {
  switch (dtype) {
    case DType::kComplex128:
      return 16;
    case DType::kFloat64:
    case DType::kInt64:
    case DType::kUInt64:
    case DType::kComplex64:
      return 8;
    case DType::kFloat32:
    case DType::kInt32:
    case DType::kUInt32:
      return 4;
    case DType::kFloat16:
    case DType::kBFloat16:
    case DType::kInt16:
    case DType::kUInt16:
      return 2;
    default:
      return 1;
  }
}

template <typename T>
constexpr DType BuiltinDType() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::kFloat32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::kFloat64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return DType::kComplex64;
  } else if constexpr (std::is_same_v<T, std::complex<double>>) {
    return DType::kComplex128;
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, char>) {
    constexpr bool kSigned = std::is_signed_v<T>;
    if (sizeof(T) == 1) return kSigned ? DType::kInt8 : DType::kUInt8;
    if (sizeof(T) == 2) return kSigned ? DType::kInt16 : DType::kUInt16;
    if (sizeof(T) == 4) return kSigned ? DType::kInt32 : DType::kUInt32;
    if (sizeof(T) == 8) return kSigned ? DType::kInt64 : DType::kUInt64;
    return DType::kUnknown;
  } else {
    return DType::kUnknown;
  }
}

// Adapters specialise this for their own element types.
template <typename T>
inline constexpr DType kDTypeOf = BuiltinDType<T>();

}  // namespace internal
}  // namespace opscope
