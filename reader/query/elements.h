// The numbers in a tensor's bytes, whatever their type.
#pragma once

#include <cmath>
#include <complex>
#include <cstddef>
#include <span>
#include <string>

#include "reader/query/tensors.h"

namespace opscope::reader {

inline size_t SizeOf(const TensorValues& tensor) {
  return tensor.bytes.size() / internal::ElementBytes(tensor.dtype);
}

// "2, 0": the indices of the element that is number `index` in row-major order.
std::string IndexText(std::span<const int64_t> shape, size_t index);

// Borrows the tensor. Elements count in row-major order.
class Elements {
 public:
  explicit Elements(const TensorValues& tensor);

  size_t parts() const { return parts_; }  // 2 for a complex type, else 1.

  // Counts each part. A long double holds every 64-bit integer.
  long double Number(size_t number) const { return read_(bytes_, number); }
  long double Part(size_t index, size_t part) const { return Number(index * parts_ + part); }

  // Rounds an integer of over 53 bits.
  std::complex<double> At(size_t index) const {
    return {static_cast<double>(Part(index, 0)),
            parts_ == 2 ? static_cast<double>(Part(index, 1)) : 0};
  }

  bool IsFinite(size_t index) const {
    return std::isfinite(Part(index, 0)) && (parts_ == 1 || std::isfinite(Part(index, 1)));
  }

 private:
  const char* bytes_;
  long double (*read_)(const char* bytes, size_t number);
  size_t parts_;
};

}  // namespace opscope::reader
