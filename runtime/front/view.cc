#include "runtime/front/view.h"

#include <algorithm>
#include <cstring>

#include "runtime/format/dtypes.h"

namespace opscope::internal {
namespace {

// Tests bits, so that it raises no floating-point flag.
template <typename Bits>
bool FiniteFrom(const View& view, int axis, const char* data, const format::DTypeInfo& info) {
  const int64_t count = axis < view.rank ? view.shape[axis] : 1;
  const int64_t stride = axis < view.rank ? view.byte_strides[axis] : 0;
  const auto mask = static_cast<Bits>(info.mask);
  const auto pattern = static_cast<Bits>(info.pattern);
  for (int64_t i = 0; i < count; ++i) {
    const char* element = data + i * stride;
    if (axis + 1 < view.rank) {
      if (!FiniteFrom<Bits>(view, axis + 1, element, info)) return false;
      continue;
    }
    for (int part = 0; part < info.parts; ++part) {
      Bits bits;
      std::memcpy(&bits, element + part * sizeof bits, sizeof bits);
      if ((bits & mask) == pattern) return false;
    }
  }
  return true;
}

// Drops axes of one element and joins those that follow each other in memory, until the rest fit.
// `view` is filled from its last entry down. Returns false if they never do.
bool MergeAxes(View& view, int rank, const int64_t* shape, const int64_t* strides,
               int64_t stride_bytes) {
  int slot = kMaxRank;
  int64_t dense_stride = ElementBytes(view.dtype);
  for (int axis = rank - 1; axis >= 0; --axis) {
    const int64_t stride = strides != nullptr ? strides[axis] * stride_bytes : dense_stride;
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
  const bool sound =
      rank >= 0 && std::all_of(shape, shape + rank, [](int64_t n) { return n >= 0; });
  if (!sound || !MergeAxes(view, rank, shape, strides, stride_bytes)) {
    view.data = nullptr;
    view.rank = 0;
  }
}

bool AllFinite(const View& view) noexcept {
  const format::DTypeInfo& info = format::InfoOf(view.dtype);
  if (info.mask == 0 || view.data == nullptr) return true;
  const auto* data = static_cast<const char*>(view.data);
  switch (ElementBytes(view.dtype) / info.parts) {
    case 1:
      return FiniteFrom<uint8_t>(view, 0, data, info);
    case 2:
      return FiniteFrom<uint16_t>(view, 0, data, info);
    case 4:
      return FiniteFrom<uint32_t>(view, 0, data, info);
    default:
      return FiniteFrom<uint64_t>(view, 0, data, info);
  }
}

}  // namespace opscope::internal
