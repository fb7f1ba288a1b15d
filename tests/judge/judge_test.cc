#include "runtime/judge/judge.h"

#include <gtest/gtest.h>

#include <array>
#include <map>
#include <random>
#include <set>

#include "runtime/core/op_traits.h"

namespace opscope::judge {
namespace {

using internal::Sink;

// A tensor of 100 elements in memory of its own.
Value At(uintptr_t place, internal::Summary counts = {}) {
  counts.size = 100;
  counts.zero = place;  // Tells tensors' contents apart.
  return {.extent = {place << 12, (place << 12) + 400},
          .dtype = DType::kFloat32,
          .dense = true,
          .summarised = true,
          .summary = counts};
}
Value Nan(uintptr_t place, uint64_t count = 1) { return At(place, {.nan = count}); }
Value Inf(uintptr_t place) { return At(place, {.pos_inf = 1}); }
Value Mask(uintptr_t place) { return At(place, {.neg_inf = 10}); }
Value Into(Sink sink, Value value) {
  value.sink = sink;
  return value;
}

class JudgeTest : public testing::Test {
 protected:
  // Runs an op at call site `site`. Ops are numbered from 1.
  Value Run(int site, std::vector<Value> inputs, Value output, uint32_t flags = 0) {
    ++count_;
    const Op op = {.id = count_,
                   .site = {nullptr, reinterpret_cast<const internal::Name*>(&sites_.at(site))},
                   .flags = flags,
                   .sequence = count_};
    if (output.bad() || Examines(flags, inputs)) {
      judge.ObserveBad(op, inputs, {&output, 1});
    } else {
      judge.ObserveFinite(op, inputs, {&output, 1});
    }
    return output;
  }
  Value Check(Value value) {
    return Run(9, {value}, Into(Sink::kCheck, value), internal::kOpIdentity);
  }
  void Idle() {
    for (int i = 0; i < 50; ++i) Run(8, {}, At(99));
  }

  Value Print(Value value) {
    return Run(7, {value}, Into(Sink::kResult, value), internal::kOpIdentity);
  }
  // What the values from that op have come to.
  Fate FateOfBirth(uint64_t op) {
    for (const Finding& finding : judge.TakeFindings()) fates_[finding.origin] = finding.fate;
    return fates_[op];
  }

  Judge judge;

 private:
  std::array<char, 10> sites_{};
  std::map<uint64_t, Fate> fates_;
  uint64_t count_ = 0;
};

TEST_F(JudgeTest, AComputedInfinityThatBecomesTheNanIsTheOrigin) {
  Run(0, {At(1)}, Inf(2));
  Run(1, {Inf(2)}, Nan(3));
  const Value checked = Check(Nan(3));
  EXPECT_TRUE(checked.fault);
  EXPECT_EQ(checked.link.origin, 1);
  EXPECT_EQ(checked.link.previous, 2);
  EXPECT_FALSE(checked.link.inferred);
}

TEST_F(JudgeTest, AMaskIsOnlyTheCause) {
  Run(0, {At(1)}, Mask(2), internal::kOpLiteral);
  const Value softmax = Run(1, {Mask(2)}, Nan(3));
  EXPECT_EQ(softmax.link.origin, 2);
  EXPECT_EQ(softmax.link.cause, 1);
  EXPECT_EQ(softmax.link.birth, static_cast<uint32_t>(Birth::kComputed));
}

TEST_F(JudgeTest, AnOverflowIsBlamedBeforeAnAbsorbedInfinity) {
  Run(0, {At(1)}, Mask(2));
  Run(1, {Mask(2)}, At(3));
  Run(2, {At(3)}, Inf(4));
  EXPECT_EQ(Run(3, {Mask(2), Inf(4)}, Nan(5)).link.origin, 3);
}

TEST_F(JudgeTest, StateMayHoldALiteralButNoComputedValue) {
  Run(0, {}, Inf(1), internal::kOpLiteral);
  EXPECT_FALSE(Run(1, {Inf(1)}, Into(Sink::kBuffer, Inf(2))).fault);
  EXPECT_TRUE(Run(2, {Inf(1)}, Into(Sink::kLoss, Inf(3))).fault);
  EXPECT_TRUE(Run(3, {At(4)}, Into(Sink::kBuffer, Inf(5))).fault);
}

TEST_F(JudgeTest, AFiniteWriteEndsTheDescent) {
  Run(0, {At(1)}, Nan(2));
  Run(1, {At(1)}, At(2));
  Idle();
  const Value read = Run(2, {Nan(2, 5)}, Nan(3));
  EXPECT_EQ(read.link.origin, 53);
  EXPECT_EQ(read.link.birth, static_cast<uint32_t>(Birth::kOutside));
}

TEST_F(JudgeTest, NewNansBesideHarmlessOnesAreABirth) {
  Run(0, {}, Nan(1, 10), internal::kOpLiteral);
  EXPECT_EQ(Run(1, {Nan(1, 10)}, Nan(2, 10), internal::kOpPointwise).link.origin, 1);
  EXPECT_EQ(Run(2, {Nan(2, 10)}, Nan(3, 11), internal::kOpPointwise).link.origin, 3);
}

TEST_F(JudgeTest, AnOverflowBesideAMaskIsABirthButANegatedMaskIsNot) {
  Run(0, {}, Mask(1), internal::kOpLiteral);
  EXPECT_EQ(Run(1, {Mask(1)}, At(2, {.pos_inf = 10}), internal::kOpPointwise).link.origin, 1);
  EXPECT_EQ(Run(2, {Mask(1)}, At(3, {.pos_inf = 4}), internal::kOpPointwise).link.origin, 3);
}

TEST_F(JudgeTest, AnInfinityMayDescendFromANan) {
  Run(0, {At(1)}, Nan(2));
  EXPECT_EQ(Run(1, {Nan(2)}, Inf(3)).link.origin, 1);
}

TEST_F(JudgeTest, ACopyIsKnownByItsSummary) {
  Value copy = Run(0, {At(1)}, Nan(2));
  copy.extent = At(7).extent;
  Idle();
  const Value checked = Check(copy);
  EXPECT_EQ(checked.link.origin, 1);
  EXPECT_TRUE(checked.link.inferred);
}

TEST_F(JudgeTest, AnOldInfinityIsNotBlamedForAnUnrelatedNan) {
  Run(0, {At(1)}, Inf(2));
  Idle();
  Value scalar = Nan(3);
  scalar.summary.size = 1;
  EXPECT_EQ(Check(scalar).link.origin, 52);
}

TEST_F(JudgeTest, ALoopAddsNoSteps) {
  Run(0, {At(1)}, Nan(2));
  Value last;
  for (int round = 0; round < 1000; ++round) {
    Run(1, {Nan(2)}, Nan(3));
    last = Run(2, {Nan(3)}, Nan(2));
  }
  EXPECT_TRUE(last.link.recirculates);
  EXPECT_EQ(last.link.origin, 1);
  EXPECT_EQ(last.link.previous, 2);
  const std::vector<Suspect> suspects = judge.Suspects();
  EXPECT_EQ(suspects.front().op, 1);
  EXPECT_LT(suspects.size(), 100);
}

TEST_F(JudgeTest, AnExcuseHoldsForOneOrigin) {
  Print(Run(0, {At(1)}, Nan(2)));
  Print(Run(1, {At(1)}, Nan(3)));
  Run(2, {Nan(2)}, At(4), internal::kOpTestsNan);
  EXPECT_EQ(FateOfBirth(1), Fate::kHandled);
  EXPECT_EQ(FateOfBirth(3), Fate::kResult);
}

TEST_F(JudgeTest, ATestForNanDoesNotExcuseAnInfinity) {
  Print(Run(0, {At(1)}, Inf(2)));
  Run(1, {Inf(2)}, At(3), internal::kOpTestsNan);
  EXPECT_EQ(FateOfBirth(1), Fate::kResult);
}

TEST_F(JudgeTest, NoTestExcusesState) {
  Run(0, {At(1)}, Into(Sink::kBuffer, Nan(2)));
  Run(1, {Nan(2)}, At(3), internal::kOpTestsNan);
  EXPECT_EQ(FateOfBirth(1), Fate::kState);
}

TEST_F(JudgeTest, GapsMayBePrintedUntilTheyLeaveNoNumber) {
  Print(Run(0, {}, Nan(1, 10), internal::kOpLiteral));
  Run(1, {Nan(1, 10)}, At(2), internal::kOpTestsNan);
  EXPECT_EQ(FateOfBirth(1), Fate::kHandled);
  Print(Run(2, {Nan(1, 10)}, Nan(3, 100)));
  EXPECT_EQ(FateOfBirth(1), Fate::kResult);
}

TEST_F(JudgeTest, AnOverflowKeepsItsOwnOriginBesideGaps) {
  const Value both = At(2, {.pos_inf = 1, .nan = 10});
  Run(0, {}, Nan(1, 10), internal::kOpLiteral);
  Run(1, {Nan(1, 10)}, both, internal::kOpPointwise);
  EXPECT_EQ(Run(2, {both}, Inf(3), internal::kOpSelects).link.origin, 2);
  EXPECT_EQ(Run(3, {both}, Nan(4, 10), internal::kOpSelects).link.origin, 1);
}

TEST(TaintMap, AgreesWithAByteMap) {
  constexpr uintptr_t kUnit = 3000;  // Extents cross the blocks of the lock-free filter.
  std::mt19937 random(3);
  TaintMap map;
  std::array<TaintPtr, 200> units;
  for (int round = 0; round < 5000; ++round) {
    const size_t begin = random() % units.size();
    const size_t end = std::min(units.size(), begin + 1 + random() % 30);
    const internal::Extent extent = {begin * kUnit, end * kUnit};
    std::set<Taint*> expected;
    std::set<Taint*> found;
    for (size_t i = begin; i < end; ++i) expected.insert(units[i].get());
    expected.erase(nullptr);
    map.ForEachOverlapping(extent, [&](const TaintPtr& taint) { found.insert(taint.get()); });
    ASSERT_EQ(found, expected);
    ASSERT_TRUE(expected.empty() || map.MayOverlap(extent));
    const TaintPtr taint =
        random() % 2 == 0 ? std::make_shared<Taint>(Taint{std::make_shared<Origin>()}) : nullptr;
    taint != nullptr ? map.Assign(extent, taint) : map.Erase(extent);
    std::fill_n(units.begin() + begin, end - begin, taint);
  }
  map.Erase({0, UINTPTR_MAX});
  EXPECT_TRUE(map.empty());
  EXPECT_FALSE(map.MayOverlap({0, UINTPTR_MAX}));
}

}  // namespace
}  // namespace opscope::judge
