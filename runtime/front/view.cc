#include "opscope/internal/view.h"

#include <algorithm>

namespace opscope::internal {
namespace {

// Drops axes of one element and joins those that follow each other in memory, until the rest fit.
// `view` is filled from its last entry down. Returns false if they never do.
bool MergeAxes(View& view, int rank, const int64_t* shape, const int64_t* strides,
               int64_t stride_bytes) {
  int slot = kMaxRank;
  int64_t dense_stride = ElementBytes(view.dtype);
  for (int axis = rank - 1; axis >= 0; --axis) {
    int64_t stride = dense_stride;
    // The stride of an axis that is never stepped along may be anything.
    if (strides != nullptr && __builtin_mul_overflow(strides[axis], stride_bytes, &stride) &&
        shape[axis] > 1) {
      return false;
    }
    if (__builtin_mul_overflow(dense_stride, shape[axis], &dense_stride)) return false;
    const bool crowded = axis >= slot;
    if (crowded && shape[axis] == 1) continue;
    if (crowded && slot < kMaxRank && stride == view.byte_strides[slot] * view.shape[slot]) {
      view.shape[slot] *= shape[axis];
      continue;
    }
    if (--slot < 0) return false;
    view.shape[slot] = shape[axis];
    view.byte_strides[slot] = stride;
  }
  view.rank = kMaxRank - slot;
  if (slot > 0) {
    std::copy_n(view.shape + slot, view.rank, view.shape);
    std::copy_n(view.byte_strides + slot, view.rank, view.byte_strides);
  }
  return true;
}

}  // namespace

void AssignView(View& view, const void* data, DType dtype, int rank, const int64_t* shape,
                const int64_t* strides, int64_t stride_bytes) noexcept {
  view.data = data;
  view.dtype = dtype;
  if (rank > 0 && rank <= kMaxRank && shape != nullptr && strides != nullptr) {  // The usual case.
    bool usual = true;
    int64_t bytes = ElementBytes(dtype);
    for (int axis = 0; axis < rank; ++axis) {
      view.shape[axis] = shape[axis];
      usual &= shape[axis] >= 0 && !__builtin_mul_overflow(bytes, shape[axis], &bytes) &&
               !__builtin_mul_overflow(strides[axis], stride_bytes, &view.byte_strides[axis]);
    }
    view.rank = rank;
    if (usual) return;
  }
  const bool sound = rank >= 0 && (rank == 0 || shape != nullptr) &&
                     std::all_of(shape, shape + rank, [](int64_t n) { return n >= 0; });
  if (!sound || !MergeAxes(view, rank, shape, strides, stride_bytes)) {
    view.data = nullptr;
    view.rank = 0;
  }
}

}  // namespace opscope::internal
