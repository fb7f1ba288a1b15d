// The numbers in a tensor's bytes, whatever their type.
#pragma once

#include <cstddef>

#include "opscope/dtype.h"

namespace opscope::reader {

// A long double holds every 64-bit integer. A complex element is two numbers.
using NumberReader = long double (*)(const char* bytes, size_t index);

NumberReader NumberReaderOf(DType dtype);

}  // namespace opscope::reader
