#include "runtime/core/tensor/summary.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <cfenv>
#include <limits>

#include "opscope/opscope.h"
#include "runtime/core/format/dtypes.h"
#include "runtime/core/tensor/copy.h"
#include "runtime/core/tensor/finite.h"
#include "tests/tensor/reference.h"

// Lets a view with byte strides reach the public interface.
template <>
struct opscope::internal::TensorAdapter<opscope::internal::View> {
  static void Fill(const View& from, View& view) { view = from; }
};

namespace opscope::tensor::testing {
namespace {

Summary SummaryOf(const Tensor& tensor) { return Summarise(ViewOf(tensor)); }

std::array<uint64_t, 7> Counts(const Summary& s) {
  return {s.size, s.neg_inf, s.pos_inf, s.nan, s.negative, s.zero, s.positive};
}

void ExpectMatch(const Summary& actual, const Expected& expected, DType dtype) {
  const bool single = ElementBytes(dtype) <= 4 && format::IsFloating(dtype);
  EXPECT_EQ(Counts(actual), Counts(expected.summary));
  EXPECT_DOUBLE_EQ(actual.min, expected.summary.min);
  EXPECT_DOUBLE_EQ(actual.max, expected.summary.max);
  EXPECT_NEAR(actual.mean, expected.summary.mean,
              (single ? 1e-6 : 1e-14) * expected.mean_magnitude + DBL_TRUE_MIN);
}

template <typename Test>
void OnEachTarget(Test test) {
  for (const int64_t target : {HWY_AVX3, HWY_AVX2, HWY_SSE4, HWY_NEON, HWY_EMU128, HWY_SCALAR}) {
    if ((hwy::SupportedTargets() & target) == 0) continue;
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    test();
    hwy::SetSupportedTargetsForTest(0);
  }
}

template <typename Test>
void OnRandomTensors(Test test) {
  for (const format::DTypeInfo& info : format::kDTypes) {
    for (uint64_t seed = 0; seed < 250 && !::testing::Test::HasFailure(); ++seed) {
      SCOPED_TRACE(std::string(info.name) + ", seed " + std::to_string(seed));
      std::mt19937_64 random(seed * 32 + static_cast<int>(info.dtype));
      test(RandomTensor(info.dtype, random).view());
    }
  }
}

TEST(Summary, EveryTargetMatchesTheReferenceOnRandomTensors) {
  OnRandomTensors([](const View& view) {
    const Expected expected = SummariseSlowly(view);
    OnEachTarget([&] { ExpectMatch(Summarise(view), expected, view.dtype); });
  });
}

TEST(Summary, DecodesEveryValueOfTheNarrowTypes) {
  OnEachTarget([] {
    for (const format::DTypeInfo& info : format::kDTypes) {
      const int bytes = ElementBytes(info.dtype);
      if (bytes > 2 || !format::IsFloating(info.dtype)) continue;
      for (int bits = 0; bits < 1 << (8 * bytes); ++bits) {
        std::array<uint16_t, 16> values;
        values.fill(bytes == 1 ? bits * 0x101 : bits);
        const long double value = ValueAt(info.dtype, reinterpret_cast<char*>(values.data()));
        const Summary s = SummaryOf({values.data(), info.dtype, {16}});
        ASSERT_EQ(s.nan, std::isnan(value) ? 16 : 0) << info.name << " " << bits;
        ASSERT_EQ(s.inf(), std::isinf(value) ? 16 : 0) << info.name << " " << bits;
        ASSERT_EQ(s.mean, std::isfinite(value) ? value : 0) << info.name << " " << bits;
      }
    }
  });
}

TEST(Summary, KnowsTheLargestEightBitFloats) {
  const std::array<uint8_t, 3> bits = {0x7B, 0x7E, 0x7F};
  EXPECT_EQ(SummaryOf({bits.data(), DType::kFloat8E5M2, {3}}).max, 57344);
  EXPECT_EQ(SummaryOf({bits.data(), DType::kFloat8E4M3FN, {3}}).max, 448);
  EXPECT_EQ(SummaryOf({bits.data(), DType::kFloat8E4M3FNUZ, {3}}).max, 240);
  EXPECT_EQ(SummaryOf({bits.data(), DType::kFloat8E5M2FNUZ, {3}}).max, 57344);
}

TEST(Summary, FindsOneNanAtEveryPositionAndLength) {
  OnEachTarget([] {
    for (size_t size = 1; size < 150; ++size) {
      for (size_t at = 0; at < size; ++at) {
        std::vector<float> values(size, 2);
        values[at] = NAN;
        ASSERT_EQ(Counts(SummaryOf(values)),
                  Counts({.size = size, .nan = 1, .positive = size - 1}));
      }
    }
  });
}

TEST(Summary, FindsALoneNanAfterRounding) {
  OnEachTarget([] {
    volatile double third = 1;
    third = third / 3;
    EXPECT_EQ(SummaryOf(std::numeric_limits<float>::quiet_NaN()).nan, 1);
    EXPECT_EQ(SummaryOf(std::numeric_limits<double>::quiet_NaN()).nan, 1);
  });
}

TEST(Summary, FollowsLongStretchesOfOneSign) {
  std::mt19937_64 random(1);
  std::vector<float> values;
  for (int stretch = 0; stretch < 60; ++stretch) {
    constexpr float kKinds[] = {2, -3, 0.5F, -0.25F, 0, INFINITY};
    const float kind = kKinds[random() % std::size(kKinds)];
    values.insert(values.end(), std::isnormal(kind) ? random() % 20000 : 1, kind);
  }
  const Tensor rows(values.data(), DType::kFloat32, {std::ssize(values) / 101, 99}, {101, 1});
  for (const Tensor& tensor : {Tensor(values), rows}) {
    const Expected expected = SummariseSlowly(ViewOf(tensor));
    OnEachTarget([&] { ExpectMatch(SummaryOf(tensor), expected, DType::kFloat32); });
  }
}

TEST(Summary, FindsRareZerosAmongDoublesOfBothSigns) {
  std::mt19937_64 random(2);
  std::normal_distribution<double> normal;
  std::vector<double> values(200'003);
  std::ranges::generate(values, [&] { return normal(random); });
  for (int i = 0; i < 40; ++i) {
    constexpr double kRare[] = {0.0, -0.0, DBL_TRUE_MIN, -DBL_TRUE_MIN};
    values[random() % values.size()] = kRare[i % std::size(kRare)];
  }
  const Tensor rows(values.data(), DType::kFloat64, {std::ssize(values) / 101, 99}, {101, 1});
  for (const Tensor& tensor : {Tensor(values), rows}) {
    const Expected expected = SummariseSlowly(ViewOf(tensor));
    OnEachTarget([&] { ExpectMatch(SummaryOf(tensor), expected, DType::kFloat64); });
  }
}

template <typename T>
void ExpectNoOverflow() {
  constexpr double kMax = std::numeric_limits<T>::max();
  for (const size_t size : {2, 16, 100000}) {
    std::vector<T> values(size, kMax);
    std::fill_n(values.begin(), size / 2, kMax / 2);
    EXPECT_NEAR(SummaryOf(values).mean / kMax, 0.75, 1e-6);
    std::fill_n(values.begin(), size / 2, -kMax);
    EXPECT_NEAR(SummaryOf(values).mean / kMax, 0, 1e-6);
  }
}

TEST(Summary, TheMeanOfHugeValuesDoesNotOverflow) {
  OnEachTarget(ExpectNoOverflow<float>);
  OnEachTarget(ExpectNoOverflow<double>);
}

TEST(Summary, AnEmptyTensorNeedsNoData) {
  const Summary s = SummaryOf({nullptr, DType::kFloat32, {4, 0, 3}});
  EXPECT_EQ(Counts(s), Counts({}));
  EXPECT_EQ(s.min, 0);
  EXPECT_EQ(s.max, 0);
}

#ifndef __SANITIZE_THREAD__  // It would want 32 GB of shadow memory.
TEST(Summary, CountsPastFourBillionElements) {
  constexpr int64_t kSize = (int64_t{1} << 32) + 5;
  // Pages that are only read take no memory.
  void* memory = mmap(nullptr, 2 * kSize, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  madvise(memory, 2 * kSize, MADV_HUGEPAGE);
  static_cast<uint16_t*>(memory)[kSize - 1] = 0x7FC0;
  static_cast<uint16_t*>(memory)[kSize - 2] = 0x4000;
  const Summary s = SummaryOf({memory, DType::kBFloat16, {kSize}});
  munmap(memory, 2 * kSize);
  EXPECT_EQ(Counts(s), Counts({.size = kSize, .nan = 1, .zero = kSize - 2, .positive = 1}));
  EXPECT_DOUBLE_EQ(s.mean, 2.0 / (kSize - 1));
}
#endif

TEST(Summary, ReadsABroadcastElementOnce) {
  const double value = -3;
  const Summary s = SummaryOf({&value, DType::kFloat64, {1 << 28, 1 << 28}, {0, 0}});
  EXPECT_EQ(s.negative, uint64_t{1} << 56);
  EXPECT_EQ(s.mean, -3);
}

TEST(Summary, NeitherTrapsNorTouchesFlagsOrErrno) {
  OnRandomTensors([](const View& view) {
    const Expected expected = SummariseSlowly(view);
    std::fesetround(FE_UPWARD);
    std::feclearexcept(FE_ALL_EXCEPT);
    const int traps = feenableexcept(FE_ALL_EXCEPT) == -1 ? 0 : FE_ALL_EXCEPT;
    errno = EXDEV;
    const Summary actual = Summarise(view);
    const bool finite = Check("value", view);
    const std::array state = {errno, std::fetestexcept(FE_ALL_EXCEPT), fegetexcept(),
                              std::fegetround()};
    std::fesetenv(FE_DFL_ENV);
    EXPECT_EQ(state, (std::array{EXDEV, 0, traps, FE_UPWARD}));
    EXPECT_EQ(finite, actual.finite());
    ExpectMatch(actual, expected, view.dtype);
  });
}

// The usual state of a host, in which small tensors are read without saving the environment.
TEST(Summary, AfterRoundingRaisesNoOtherFlag) {
  OnRandomTensors([](const View& view) {
    const Expected expected = SummariseSlowly(view);
    OnEachTarget([&] {
      std::feclearexcept(FE_ALL_EXCEPT);
      volatile double third = 1;
      third = third / 3;
      const Summary actual = Summarise(view);
      EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), FE_INEXACT);
      ExpectMatch(actual, expected, view.dtype);
    });
  });
}

#ifdef __x86_64__
constexpr unsigned kFlushToZero = 0x8040;
unsigned& ControlWord(std::fenv_t& environment) { return environment.__mxcsr; }
#else
constexpr unsigned kFlushToZero = 1 << 24;
unsigned& ControlWord(std::fenv_t& environment) { return environment.__fpcr; }
#endif

TEST(Summary, DenormalsAreNotZeroUnderFlushToZero) {
  const std::vector<float> values(100, -FLT_TRUE_MIN);
  OnEachTarget([&] {
    std::feraiseexcept(FE_INVALID);
    std::fenv_t flushing;
    std::fegetenv(&flushing);
    ControlWord(flushing) |= kFlushToZero;
    std::fesetenv(&flushing);
    const Summary s = SummaryOf(values);
    std::fenv_t after;
    std::fegetenv(&after);
    const int flags = std::fetestexcept(FE_INVALID);
    std::fesetenv(FE_DFL_ENV);
    EXPECT_EQ(ControlWord(after), ControlWord(flushing));
    EXPECT_EQ(flags, FE_INVALID);
    EXPECT_EQ(s.negative, 100);
    EXPECT_EQ(s.mean, -FLT_TRUE_MIN);
  });
}

TEST(DenseChunks, AreTheElementsInRowMajorOrder) {
  OnRandomTensors([](const View& view) {
    std::string bytes;
    ForEachDenseChunk(view, [&](std::string_view chunk) {
      EXPECT_EQ(chunk.size() % ElementBytes(view.dtype), 0);
      bytes += chunk;
    });
    EXPECT_TRUE(bytes == RowMajorBytes(view));
  });
}

TEST(DenseChunks, ALargeDenseTensorIsNotCopied) {
  const std::vector<float> values(1 << 16);
  std::vector<const void*> chunks;
  ForEachDenseChunk(ViewOf(Tensor(values.data(), DType::kFloat32, {256, 1, 256})),
                    [&](std::string_view chunk) { chunks.push_back(chunk.data()); });
  EXPECT_EQ(chunks, std::vector<const void*>{values.data()});
}

TEST(Check, WhileOffAgreesWithTheReference) {
  OnRandomTensors([](const View& view) {
    EXPECT_EQ(Check("value", view), SummariseSlowly(view).summary.finite());
  });
}

template <typename Bits>
void ExpectEachInfinityFound(DType dtype, Bits infinity) {
  for (int64_t count = 1; count < 200; ++count) {
    // The largest finite values, between two infinities that are not the tensor's.
    std::vector<Bits> bits(count + 2, infinity - 1);
    bits.front() = bits.back() = infinity;
    const Tensor tensor(&bits[1], dtype, {count});
    ASSERT_TRUE(IsFinite(ViewOf(tensor))) << count;
    for (int64_t at = 1; at <= count; ++at) {
      ++bits[at];
      ASSERT_FALSE(IsFinite(ViewOf(tensor))) << at << " of " << count;
      --bits[at];
    }
  }
}

TEST(IsFinite, ReadsEachElementAndNoOther) {
  ExpectEachInfinityFound<uint16_t>(DType::kFloat16, 0x7C00);
  ExpectEachInfinityFound<uint16_t>(DType::kBFloat16, 0xFF80);
  ExpectEachInfinityFound<uint32_t>(DType::kFloat32, 0x7F800000);
  ExpectEachInfinityFound<uint64_t>(DType::kFloat64, 0xFFF0000000000000);
}

}  // namespace
}  // namespace opscope::tensor::testing
