// Lets Eigen's dense types stand wherever a Tensor does, without a copy: matrices, arrays, Map,
// Ref, blocks, rows, columns, diagonals and transposes. A type that is a vector has one dimension.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "opscope/tensor.h"

namespace opscope::internal {

template <>
inline constexpr DType kDTypeOf<Eigen::half> = DType::kFloat16;
#if EIGEN_VERSION_AT_LEAST(3, 4, 0)
template <>
inline constexpr DType kDTypeOf<Eigen::bfloat16> = DType::kBFloat16;
#endif

// Declared only, to recognise every class that derives from a dense Eigen type.
template <typename Derived>
void AcceptEigenDense(const Eigen::DenseBase<Derived>*);

template <typename T>
struct TensorAdapter<T, decltype(internal::AcceptEigenDense(std::declval<const T*>()))> {
  static void Fill(const T& value, View& view) {
    constexpr bool kInMemory = (int{T::Flags} & Eigen::DirectAccessBit) != 0;
    static_assert(kInMemory,
                  "opscope reads values in memory: assign this Eigen expression to a matrix, or "
                  "call .eval() on it");
    if constexpr (kInMemory) {
      using Scalar = std::remove_cv_t<typename T::Scalar>;
      constexpr auto kBytes = static_cast<int64_t>(sizeof(Scalar));
      view.dtype = kDTypeOf<Scalar>;
      view.data = view.dtype != DType::kUnknown ? value.data() : nullptr;
      if constexpr (T::IsVectorAtCompileTime) {
        view.rank = 1;
        view.shape[0] = value.size();
        view.byte_strides[0] = value.innerStride() * kBytes;
      } else {
        view.rank = 2;
        view.shape[0] = value.rows();
        view.shape[1] = value.cols();
        view.byte_strides[0] = value.rowStride() * kBytes;
        view.byte_strides[1] = value.colStride() * kBytes;
      }
    }
  }
};

}  // namespace opscope::internal
