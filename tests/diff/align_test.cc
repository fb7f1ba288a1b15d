#include "reader/diff/align.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace opscope::diff {
namespace {

// `truth` says which op this really is; 0 for one that the other run lacks.
Step StepAt(uint64_t site, uint64_t truth, bool has_text) {
  return {.site = site,
          .outputs = truth,
          .sequence = truth,
          .kind = static_cast<uint32_t>(site % 3),
          .line = static_cast<uint32_t>(has_text ? site : 0),
          .has_text = has_text};
}

void ExpectTruePairs(const std::vector<Step>& a, const std::vector<Step>& b) {
  size_t visited = 0;
  size_t wrong = 0;
  Align(a, b, [&](const Step* x, const Step* y) {
    visited += x != nullptr && y != nullptr ? 2 : 1;
    wrong += (x != nullptr ? x->sequence : 0) != (y != nullptr ? y->sequence : 0) ? 1 : 0;
  });
  EXPECT_EQ(visited, a.size() + b.size());
  EXPECT_EQ(wrong, 0);
}

TEST(Align, PassesOverInsertionsOfAnySizeWhateverTheValues) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<Step> a;
    std::vector<Step> b;
    const uint64_t loop = 1 + random() % 20;
    for (uint64_t op = 1; op <= 1000; ++op) {
      a.push_back(StepAt(op % loop, op, true));
      b.emplace_back(a.back()).outputs = random();
      if (random() % 50 != 0) continue;
      std::vector<Step>& longer = random() % 2 == 0 ? a : b;
      const uint64_t site = (&longer == &a ? 100 : 200) + random() % 10;
      longer.insert(longer.end(), random() % 4 == 0 ? 2000 : 1, StepAt(site, 0, true));
    }
    ExpectTruePairs(a, b);
  }
}

TEST(Align, PairsAnEditedLineInALoop) {
  std::vector<Step> a;
  std::vector<Step> b;
  for (uint64_t op = 1; op <= 1000; ++op) {
    a.push_back(StepAt(op % 4, op, true));
    b.push_back(StepAt(op % 4 == 2 ? 32 : op % 4, op, true));
  }
  ExpectTruePairs(a, b);
}

TEST(Align, GoesByValuesWithoutSourceText) {
  std::vector<Step> a;
  std::vector<Step> b;
  for (uint64_t op = 1; op <= 3000; ++op) {
    a.push_back(StepAt(op % 4, op, false));
    b.push_back(StepAt(30 + op % 4, op, false));
    if (op % 4 == 0) b.push_back(StepAt(61, 0, false));
  }
  ExpectTruePairs(a, b);
}

}  // namespace
}  // namespace opscope::diff
