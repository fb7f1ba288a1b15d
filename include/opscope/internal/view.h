// Nothing under opscope/internal/ is public: it serves inlining and opscope's own hooks.
#pragma once

#include <cstdint>

#include "opscope/dtype.h"

#define OPSCOPE_EXPORT __attribute__((visibility("default")))

namespace opscope::internal {

inline constexpr int kMaxRank = 16;

// Where a tensor's elements are. Entries past `rank` are uninitialised.
struct View {
  const void* data;  // The element at index 0; null if the values cannot be read.
  DType dtype;
  int32_t rank;
  int64_t shape[kMaxRank];
  int64_t byte_strides[kMaxRank];  // May be zero, negative or no multiple of the element size.
};

// Fills `view` from strides counted in units of `stride_bytes`; null `strides` means row-major.
// Past kMaxRank, dimensions are merged where the layout allows. A layout that cannot be held, or
// a negative extent, gives a view without values.
OPSCOPE_EXPORT void AssignView(View& view, const void* data, DType dtype, int rank,
                               const int64_t* shape, const int64_t* strides,
                               int64_t stride_bytes) noexcept;

// The health of a tensor. The six counts add up to `size`. A complex element is NaN if either
// part is, else infinite if either part is; finite ones count by their magnitude.
struct Summary {
  uint64_t size = 0;
  uint64_t neg_inf = 0;
  uint64_t pos_inf = 0;
  uint64_t nan = 0;
  uint64_t negative = 0;
  uint64_t zero = 0;
  uint64_t positive = 0;
  // Over the finite elements, so always finite themselves; 0 if there is none.
  double min = 0;
  double max = 0;
  double mean = 0;

  uint64_t inf() const { return neg_inf + pos_inf; }
  bool finite() const { return (neg_inf | pos_inf | nan) == 0; }
};

}  // namespace opscope::internal
