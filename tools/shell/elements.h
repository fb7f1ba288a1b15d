// Single elements of a tensor of any type.
#pragma once

#include <complex>
#include <cstdint>
#include <string>

#include "opscope/internal/view.h"
#include "reader/query/tensors.h"

namespace opscope::shell {

size_t SizeOf(const reader::TensorValues& tensor);

// `index` counts in row-major order. Rounds an integer of over 53 bits.
std::complex<double> NumberAt(const reader::TensorValues& tensor, size_t index);

// Integers are exact. So is a float32 or anything narrower; a float64 is if `every_digit`.
std::string TextAt(const reader::TensorValues& tensor, size_t index, bool every_digit);

internal::Summary Summarise(const reader::TensorValues& tensor);

}  // namespace opscope::shell
