// Highway compiles this file once for each SIMD target.
//
// Values are taken a block at a time. A quick pass supposes them finite. If its sum shows
// otherwise, a careful pass takes the block again, from the cache.
#include "runtime/tensor/tally.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "runtime/tensor/elements.h"

#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/tensor/tally.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opscope::tensor::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Few enough for the first-level cache, and for a sum in single precision to stay accurate.
constexpr int64_t kBlockVectors = 256;

// Larger values go into Tally::huge_sum.
template <typename T>
constexpr T kHuge = std::is_same_v<T, float> ? 0x1p100 : 0x1p900;

template <typename Element>
using WideOf = decltype(Element::Widen({}));

template <typename Element>
using TagOf = hn::ScalableTag<WideOf<Element>>;

template <typename Element>
HWY_INLINE WideOf<Element> LoadOne(const char* data) {
  typename Element::Stored stored;
  std::memcpy(&stored, data, sizeof stored);
  return Element::Widen(stored);
}

// Elsewhere Highway's conversion turns infinities and NaN into numbers.
constexpr bool kConvertsFloat16 = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;

template <typename Element>
HWY_INLINE hn::Vec<TagOf<Element>> LoadVector(const char* data) {
  const TagOf<Element> d;
  if constexpr (std::is_same_v<Element, Float16>) {
    const hn::Rebind<hwy::float16_t, TagOf<Element>> narrow;
    return hn::PromoteTo(d, hn::LoadU(narrow, reinterpret_cast<const hwy::float16_t*>(data)));
  } else if constexpr (std::is_same_v<Element, BFloat16>) {
    const hn::Rebind<uint16_t, TagOf<Element>> narrow;
    const auto bits = hn::LoadU(narrow, reinterpret_cast<const uint16_t*>(data));
    const hn::RebindToUnsigned<TagOf<Element>> wide;
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(wide, bits)));
  } else {
    return hn::LoadU(d, reinterpret_cast<const WideOf<Element>*>(data));
  }
}

// Counts true lanes.
template <typename D>
class Counter {
 public:
#if HWY_TARGET == HWY_AVX3  // Its masks are bits already.
  HWY_INLINE void Add(hn::Mask<D> mask) { count_ += hn::CountTrue(D(), mask); }
  HWY_INLINE uint64_t Total() const { return count_; }

 private:
  uint64_t count_ = 0;
#else
  HWY_INLINE Counter() : counts_(hn::Zero(Unsigned())) {}
  HWY_INLINE void Add(hn::Mask<D> mask) {
    counts_ = hn::Sub(counts_, hn::BitCast(Unsigned(), hn::VecFromMask(D(), mask)));
  }
  HWY_INLINE uint64_t Total() const { return hn::GetLane(hn::SumOfLanes(Unsigned(), counts_)); }

 private:
  using Unsigned = hn::RebindToUnsigned<D>;
  hn::Vec<Unsigned> counts_;
#endif
};

// Both passes take each vector twice: whole, and with lanes that were seen before set to zero.
template <typename D>
class QuickPass {
 public:
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;

  HWY_INLINE QuickPass()
      : min_(hn::Set(D(), INFINITY)), max_(hn::Set(D(), -INFINITY)), sum_(hn::Zero(D())) {}

  HWY_INLINE void Add(V whole, V fresh) {
    min_ = hn::Min(min_, whole);
    max_ = hn::Max(max_, whole);
    sum_ = hn::Add(sum_, fresh);
    CountSigns(fresh);
  }

  // As a tree, so that no step waits for the one before.
  HWY_INLINE void AddFour(V a, V b, V c, V d) {
    min_ = hn::Min(min_, hn::Min(hn::Min(a, b), hn::Min(c, d)));
    max_ = hn::Max(max_, hn::Max(hn::Max(a, b), hn::Max(c, d)));
    sum_ = hn::Add(sum_, hn::Add(hn::Add(a, b), hn::Add(c, d)));
    CountSigns(a);
    CountSigns(b);
    CountSigns(c);
    CountSigns(d);
  }

  // Returns false, having added nothing, if a value was not finite or the sum is huge.
  HWY_INLINE bool AddTo(Tally& tally) const {
    const T sum = hn::GetLane(hn::SumOfLanes(D(), sum_));
    if (!(std::abs(sum) <= kHuge<T> * 0x1p20F)) return false;
    tally.sum += sum;
    tally.min = std::min<double>(tally.min, hn::GetLane(hn::MinOfLanes(D(), min_)));
    tally.max = std::max<double>(tally.max, hn::GetLane(hn::MaxOfLanes(D(), max_)));
    tally.negative += negative_.Total();
    tally.positive += positive_.Total();
    return true;
  }

 private:
  HWY_INLINE void CountSigns(V values) {
    negative_.Add(hn::Lt(values, hn::Zero(D())));
    positive_.Add(hn::Gt(values, hn::Zero(D())));
  }

  V min_;
  V max_;
  V sum_;
  Counter<D> negative_;
  Counter<D> positive_;
};

template <typename D>
class CarefulPass {
 public:
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;

  HWY_INLINE CarefulPass()
      : min_(hn::Set(D(), INFINITY)),
        max_(hn::Set(D(), -INFINITY)),
        sum_(hn::Zero(D())),
        huge_sum_(hn::Zero(D())) {}

  HWY_INLINE void Add(V whole, V fresh) {
    const V infinity = hn::Set(D(), INFINITY);
    const auto finite = hn::Lt(hn::Abs(whole), infinity);
    min_ = hn::IfThenElse(finite, hn::Min(min_, whole), min_);
    max_ = hn::IfThenElse(finite, hn::Max(max_, whole), max_);
    nan_.Add(hn::IsNaN(fresh));
    pos_inf_.Add(hn::Eq(fresh, infinity));
    neg_inf_.Add(hn::Eq(fresh, hn::Neg(infinity)));

    const V values = hn::IfThenElseZero(finite, fresh);
    negative_.Add(hn::Lt(values, hn::Zero(D())));
    positive_.Add(hn::Gt(values, hn::Zero(D())));
    const auto huge = hn::Gt(hn::Abs(values), hn::Set(D(), kHuge<T>));
    sum_ = hn::Add(sum_, hn::IfThenZeroElse(huge, values));
    huge_sum_ =
        hn::MulAdd(hn::IfThenElseZero(huge, values), hn::Set(D(), 1 / kHugeUnit), huge_sum_);
  }

  HWY_INLINE void AddFour(V a, V b, V c, V d) {
    Add(a, a);
    Add(b, b);
    Add(c, c);
    Add(d, d);
  }

  // Returns whether every value was finite.
  HWY_INLINE bool AddTo(Tally& tally) const {
    tally.sum += hn::GetLane(hn::SumOfLanes(D(), sum_));
    tally.huge_sum += hn::GetLane(hn::SumOfLanes(D(), huge_sum_));
    tally.min = std::min<double>(tally.min, hn::GetLane(hn::MinOfLanes(D(), min_)));
    tally.max = std::max<double>(tally.max, hn::GetLane(hn::MaxOfLanes(D(), max_)));
    tally.negative += negative_.Total();
    tally.positive += positive_.Total();
    tally.nan += nan_.Total();
    tally.pos_inf += pos_inf_.Total();
    tally.neg_inf += neg_inf_.Total();
    return nan_.Total() + pos_inf_.Total() + neg_inf_.Total() == 0;
  }

 private:
  V min_;
  V max_;
  V sum_;
  V huge_sum_;
  Counter<D> negative_;
  Counter<D> positive_;
  Counter<D> nan_;
  Counter<D> pos_inf_;
  Counter<D> neg_inf_;
};

// Each row must hold a vector or more.
template <typename Element, template <typename> class Pass>
HWY_INLINE bool AddBlock(const char* data, int64_t columns, Axis rows, Tally& tally) {
  const TagOf<Element> d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  constexpr int64_t kStep = kLanes * sizeof(typename Element::Stored);
  const int64_t row_bytes = columns * sizeof(typename Element::Stored);
  Pass<TagOf<Element>> pass;
  for (int64_t row = 0; row < rows.count; ++row) {
    const char* next = data + row * rows.byte_stride;
    const char* const end = next + row_bytes;
    for (; end - next >= 4 * kStep; next += 4 * kStep) {
      pass.AddFour(LoadVector<Element>(next), LoadVector<Element>(next + kStep),
                   LoadVector<Element>(next + 2 * kStep), LoadVector<Element>(next + 3 * kStep));
    }
    for (; end - next >= kStep; next += kStep) {
      const auto values = LoadVector<Element>(next);
      pass.Add(values, values);
    }
    if (next != end) {  // The last vector overlaps the one before it.
      const auto values = LoadVector<Element>(end - kStep);
      pass.Add(values, hn::IfThenZeroElse(hn::FirstN(d, kLanes - columns % kLanes), values));
    }
  }
  return pass.AddTo(tally);
}

template <typename Element>
HWY_NOINLINE bool AddBlockCarefully(const char* data, int64_t columns, Axis rows, Tally& tally) {
  return AddBlock<Element, CarefulPass>(data, columns, rows, tally);
}

HWY_INLINE void AddOne(double value, Tally& tally) {
  if (HWY_UNLIKELY(!(std::abs(value) <= kHuge<double>))) {
    if (!std::isfinite(value)) {
      ++(std::isnan(value) ? tally.nan : (value > 0 ? tally.pos_inf : tally.neg_inf));
      return;
    }
    tally.huge_sum += value / kHugeUnit;
  } else {
    tally.sum += value;
  }
  tally.negative += value < 0 ? 1 : 0;
  tally.positive += value > 0 ? 1 : 0;
  tally.min = std::min(tally.min, value);
  tally.max = std::max(tally.max, value);
}

template <typename Element>
HWY_NOINLINE void AddOneByOne(const Plane& plane, Tally& tally) {
  Tally local = tally;  // The data could alias `tally`, which would keep it out of registers.
  for (int64_t row = 0; row < plane.rows.count; ++row) {
    const char* data = plane.data + row * plane.rows.byte_stride;
    for (int64_t i = 0; i < plane.columns.count; ++i) {
      AddOne(LoadOne<Element>(data + i * sizeof(typename Element::Stored)), local);
    }
  }
  tally = local;
}

template <typename Element>
HWY_NOINLINE void AddManyBlocks(const Plane& plane, Tally& tally) {
  constexpr int64_t kLanes = hn::MaxLanes(TagOf<Element>());
  constexpr int64_t kBlock = kBlockVectors * kLanes;
  const int64_t columns = plane.columns.count;
  const int64_t rows_per_block = std::max<int64_t>(kBlock / columns, 1);
  bool finite = true;  // A block like the last one is likely, as in a mask.
  for (int64_t row = 0; row < plane.rows.count; row += rows_per_block) {
    const Axis rows = {std::min(rows_per_block, plane.rows.count - row), plane.rows.byte_stride};
    for (int64_t done = 0; done < columns;) {
      const int64_t count = columns - done < kBlock + kLanes ? columns - done : kBlock;
      const char* data = plane.data + row * rows.byte_stride + done * plane.columns.byte_stride;
      if (!finite || !AddBlock<Element, QuickPass>(data, count, rows, tally)) {
        finite = AddBlockCarefully<Element>(data, count, rows, tally);
      }
      done += count;
    }
  }
}

// For the types that LoadVector() takes.
template <typename Element>
HWY_NOINLINE void AddDirectly(const Plane& plane, Tally& tally) {
  constexpr int64_t kLanes = hn::MaxLanes(TagOf<Element>());
  const int64_t columns = plane.columns.count;
  if (columns < kLanes) return AddOneByOne<Element>(plane, tally);
  if (plane.rows.count > 1 || columns > kBlockVectors * kLanes) {
    return AddManyBlocks<Element>(plane, tally);
  }
  if (!AddBlock<Element, QuickPass>(plane.data, columns, {1, 0}, tally)) {
    AddBlockCarefully<Element>(plane.data, columns, {1, 0}, tally);
  }
}

// The other types pass through a buffer, by a loop that the compiler vectorises.
template <typename Element>
HWY_NOINLINE void AddWidened(const Plane& plane, Tally& tally) {
  using Wide = WideOf<Element>;
  constexpr int64_t kCapacity = 4096 / sizeof(Wide);
  constexpr int64_t kBytes = sizeof(typename Element::Stored);
  alignas(64) Wide buffer[kCapacity];
  for (int64_t row = 0; row < plane.rows.count; ++row) {
    for (int64_t done = 0; done < plane.columns.count; done += kCapacity) {
      const char* data = plane.data + row * plane.rows.byte_stride + done * kBytes;
      const int64_t count = std::min(kCapacity, plane.columns.count - done);
      for (int64_t i = 0; i < count; ++i) buffer[i] = LoadOne<Element>(data + i * kBytes);
      AddDirectly<Real<Wide>>(
          {reinterpret_cast<const char*>(buffer), {count, sizeof(Wide)}, {1, 0}}, tally);
    }
  }
}

template <typename Element>
HWY_INLINE void Add(const Plane& plane, Tally& tally) {
  if constexpr (std::is_same_v<Element, Real<WideOf<Element>>> ||
                std::is_same_v<Element, BFloat16> ||
                (std::is_same_v<Element, Float16> && kConvertsFloat16)) {
    AddDirectly<Element>(plane, tally);
  } else {
    AddWidened<Element>(plane, tally);
  }
}

}  // namespace

void AddAnyType(DType dtype, const Plane& plane, Tally& tally) {
  tally.size += plane.rows.count * plane.columns.count;
  switch (dtype) {
    case DType::kFloat32:
      return Add<Real<float>>(plane, tally);
    case DType::kFloat64:
      return Add<Real<double>>(plane, tally);
    case DType::kFloat16:
      return Add<Float16>(plane, tally);
    case DType::kBFloat16:
      return Add<BFloat16>(plane, tally);
    case DType::kFloat8E5M2:
      return Add<Float8<2, 15, NonFinite::kAsIeee>>(plane, tally);
    case DType::kFloat8E4M3FN:
      return Add<Float8<3, 7, NonFinite::kNanIsAllOnes>>(plane, tally);
    case DType::kFloat8E4M3FNUZ:
      return Add<Float8<3, 8, NonFinite::kNanIsNegativeZero>>(plane, tally);
    case DType::kFloat8E5M2FNUZ:
      return Add<Float8<2, 16, NonFinite::kNanIsNegativeZero>>(plane, tally);
    case DType::kComplex64:
      return Add<Complex64>(plane, tally);
    case DType::kComplex128:
      return Add<Complex128>(plane, tally);
    case DType::kBool:
      return Add<Bool>(plane, tally);
    case DType::kInt8:
      return Add<Real<int8_t, float>>(plane, tally);
    case DType::kUInt8:
      return Add<Real<uint8_t, float>>(plane, tally);
    case DType::kInt16:
      return Add<Real<int16_t, double>>(plane, tally);
    case DType::kUInt16:
      return Add<Real<uint16_t, double>>(plane, tally);
    case DType::kInt32:
      return Add<Real<int32_t, double>>(plane, tally);
    case DType::kUInt32:
      return Add<Real<uint32_t, double>>(plane, tally);
    case DType::kInt64:
      return Add<Real<int64_t, double>>(plane, tally);
    case DType::kUInt64:
      return Add<Real<uint64_t, double>>(plane, tally);
    case DType::kUnknown:
      return;
  }
}

}  // namespace opscope::tensor::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::tensor {

HWY_EXPORT(AddAnyType);

void AddDenseRows(DType dtype, const Plane& plane, Tally& tally) {
  HWY_DYNAMIC_DISPATCH(AddAnyType)(dtype, plane, tally);
}

}  // namespace opscope::tensor
#endif
