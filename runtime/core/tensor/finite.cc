// Adding 1 to an exponent carries into the sign only if the exponent is all ones. That works on a
// word of several elements at once. libopscope.so has this too, and so it does without Highway.
#include "runtime/core/tensor/finite.h"

#include <cstring>

#include "runtime/core/format/dtypes.h"
#include "runtime/core/tensor/layout.h"

namespace opscope::tensor {
namespace {

using Narrow = uint64_t __attribute__((vector_size(16)));
using Wide = uint64_t __attribute__((vector_size(32)));

constexpr size_t kPrefetchBytes = 2048;

// `bytes` fills a vector.
template <typename Words>
[[gnu::always_inline]] inline uint64_t Carries(const char* data, size_t bytes, uint64_t exponents,
                                               uint64_t ones) {
  Words all;
  std::memcpy(&all, data + bytes - sizeof all, sizeof all);
  all = (all & exponents) + ones;
  // Two vectors a turn, since each turn waits for the last one's `all`.
#pragma GCC unroll 2
  for (size_t at = 0; at + 2 * sizeof all <= bytes; at += 2 * sizeof all) {
    Words first;
    Words second;
    if (sizeof all == sizeof(Wide)) __builtin_prefetch(data + at + kPrefetchBytes);
    std::memcpy(&first, data + at, sizeof first);
    std::memcpy(&second, data + at + sizeof first, sizeof second);
    all |= ((first & exponents) + ones) | ((second & exponents) + ones);
  }
  if ((bytes & sizeof all) != 0) {
    Words odd;
    std::memcpy(&odd, data + (bytes & ~(2 * sizeof all - 1)), sizeof odd);
    all |= (odd & exponents) + ones;
  }
  uint64_t found = 0;
  for (size_t i = 0; i < sizeof all / sizeof found; ++i) found |= all[i];
  return found;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] uint64_t WideCarries(const char* data, size_t bytes, uint64_t exponents,
                                             uint64_t ones) {
  return Carries<Wide>(data, bytes, exponents, ones);
}
#endif

template <typename Part>
[[gnu::always_inline]] inline bool IsFiniteRun(const char* data, size_t bytes,
                                               const format::DTypeInfo& info) {
  if (bytes < sizeof(Narrow) || info.pattern != info.mask) {
    bool found = false;
    for (size_t at = 0; at < bytes; at += sizeof(Part)) {
      Part bits;
      std::memcpy(&bits, data + at, sizeof bits);
      found |= (bits & info.mask) == info.pattern;
    }
    return !found;
  }
  constexpr uint64_t kEach = UINT64_MAX / static_cast<Part>(-1);
  constexpr uint64_t kSigns = kEach << (8 * sizeof(Part) - 1);
  const uint64_t exponents = info.mask * kEach;
  const uint64_t ones = (info.mask & -info.mask) * kEach;
#ifdef __x86_64__
  if (bytes > 4 * sizeof(Wide) && __builtin_cpu_supports("avx2")) {
    return (WideCarries(data, bytes, exponents, ones) & kSigns) == 0;
  }
#endif
  return (Carries<Narrow>(data, bytes, exponents, ones) & kSigns) == 0;
}

template <typename Part>
[[gnu::noinline]] bool IsFiniteStrided(const internal::View& view, const format::DTypeInfo& info) {
  const int64_t bytes = internal::ElementBytes(view.dtype);
  bool finite = true;
  Layout::AnyOrder(view).ForEachPlane([&](const Plane& plane) {
    const int64_t run = plane.columns.byte_stride == bytes ? plane.columns.count : 1;
    for (int64_t row = 0; finite && row < plane.rows.count; ++row) {
      for (int64_t column = 0; column < plane.columns.count; column += run) {
        finite &= IsFiniteRun<Part>(
            plane.data + row * plane.rows.byte_stride + column * plane.columns.byte_stride,
            run * bytes, info);
      }
    }
  });
  return finite;
}

template <typename Part>
[[gnu::always_inline]] inline bool IsFiniteAs(const internal::View& view,
                                              const format::DTypeInfo& info) {
  int64_t bytes = sizeof(Part) * info.parts;
  for (int axis = view.rank - 1; axis >= 0; bytes *= view.shape[axis--]) {
    if (view.byte_strides[axis] != bytes) return IsFiniteStrided<Part>(view, info);
  }
  return IsFiniteRun<Part>(static_cast<const char*>(view.data), bytes, info);
}

[[gnu::noinline]] bool IsFiniteRare(const internal::View& view) {
  const format::DTypeInfo& info = format::InfoOf(view.dtype);
  if (info.mask == 0) return true;
  const int bytes = internal::ElementBytes(view.dtype) / info.parts;
  if (bytes <= 2)
    return bytes == 1 ? IsFiniteAs<uint8_t>(view, info) : IsFiniteAs<uint16_t>(view, info);
  return bytes == 4 ? IsFiniteAs<uint32_t>(view, info) : IsFiniteAs<uint64_t>(view, info);
}

}  // namespace

bool IsFinite(const internal::View& view) noexcept {
  if (view.data == nullptr) return true;
  if (view.dtype == DType::kFloat32)
    return IsFiniteAs<uint32_t>(view, format::InfoOf(DType::kFloat32));
  if (view.dtype == DType::kFloat64)
    return IsFiniteAs<uint64_t>(view, format::InfoOf(DType::kFloat64));
  return IsFiniteRare(view);
}

}  // namespace opscope::tensor
