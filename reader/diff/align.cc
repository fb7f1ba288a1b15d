#include "reader/diff/align.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace opscope::diff {
namespace {

constexpr size_t kWindow = 256;

// A pair of any likeness is worth more than the ops that are skipped to reach it.
constexpr int kUnit = 4 * kWindow;
constexpr int kSkipCost = kWindow + 1;

int Likeness(const Step& a, const Step& b) {
  // With source text to go by, equal values only break a tie.
  const int equal = a.has_text && b.has_text ? 1 : 2 * kUnit;
  return 4 * kUnit + (a.site == b.site ? 2 * kUnit : 0) + (a.line == b.line ? 2 * kUnit : 0) +
         (a.shapes == b.shapes ? kUnit : 0) + (a.outputs == b.outputs ? equal : 0);
}

// Takes ops off the fronts of `a` and `b`, by the best alignment of a window of each. The far half
// of a window is only looked at, since what follows it may change how it is best paired.
void AlignFronts(Steps& a, Steps& b, PairVisitor visit) {
  const size_t rows = std::min(a.size(), kWindow);
  const size_t columns = std::min(b.size(), kWindow);
  std::vector<int> scores((rows + 1) * (columns + 1));
  const auto best = [&](size_t i, size_t j) -> int& { return scores[i * (columns + 1) + j]; };
  const auto paired = [&](size_t i, size_t j) {
    return a[i].kind == b[j].kind ? best(i + 1, j + 1) + Likeness(a[i], b[j]) : INT32_MIN;
  };
  for (size_t i = rows; i-- > 0;) {
    for (size_t j = columns; j-- > 0;) {
      best(i, j) =
          std::max({paired(i, j), std::max(best(i + 1, j), best(i, j + 1)) - kSkipCost, 0});
    }
  }
  size_t i = 0;
  size_t j = 0;
  while (i < std::min(rows, kWindow / 2) && j < std::min(columns, kWindow / 2)) {
    if (paired(i, j) == best(i, j)) {
      visit(&a[i++], &b[j++]);
    } else if (best(i + 1, j) > best(i, j + 1) ||
               (best(i + 1, j) == best(i, j + 1) && a.size() - i >= b.size() - j)) {
      visit(&a[i++], nullptr);
    } else {
      visit(nullptr, &b[j++]);
    }
  }
  a = a.subspan(i);
  b = b.subspan(j);
}

void AlignByLikeness(Steps a, Steps b, PairVisitor visit) {
  while (!a.empty() && !b.empty()) AlignFronts(a, b, visit);
  for (const Step& step : a) visit(&step, nullptr);
  for (const Step& step : b) visit(nullptr, &step);
}

class SiteIndex {
 public:
  static constexpr size_t kNever = SIZE_MAX;

  explicit SiteIndex(Steps steps) {
    for (size_t i = 0; i < steps.size(); ++i) places_[steps[i].site].push_back(i);
  }

  // How many ops after `from` the site comes next.
  size_t DistanceTo(uint64_t site, size_t from) const {
    const auto found = places_.find(site);
    if (found == places_.end() || found->second.back() < from) return kNever;
    return *std::ranges::lower_bound(found->second, from) - from;
  }

 private:
  absl::flat_hash_map<uint64_t, std::vector<uint32_t>> places_;
};

}  // namespace

void Align(Steps a, Steps b, PairVisitor visit) {
  const SiteIndex in_a(a);
  const SiteIndex in_b(b);
  size_t gap_a = 0;  // Where the ops since the last pair of one site begin.
  size_t gap_b = 0;
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    if (a[i].site == b[j].site) {
      AlignByLikeness(a.subspan(gap_a, i - gap_a), b.subspan(gap_b, j - gap_b), visit);
      visit(&a[i++], &b[j++]);
      gap_a = i;
      gap_b = j;
      continue;
    }
    // Pass over the op whose site the other run takes longer to reach.
    const size_t to_a_site = in_b.DistanceTo(a[i].site, j);
    const size_t to_b_site = in_a.DistanceTo(b[j].site, i);
    if (to_a_site == to_b_site ? a.size() - i >= b.size() - j : to_a_site > to_b_site) {
      ++i;
    } else {
      ++j;
    }
  }
  AlignByLikeness(a.subspan(gap_a), b.subspan(gap_b), visit);
}

void AlignByNumber(Steps a, Steps b, PairVisitor visit) {
  absl::flat_hash_map<uint64_t, const Step*> unpaired;
  for (const Step& step : b) unpaired[step.sequence] = &step;
  for (const Step& step : a) {
    const auto other = unpaired.find(step.sequence);
    const bool same = other != unpaired.end() && other->second->site == step.site;
    visit(&step, same ? other->second : nullptr);
    if (same) unpaired.erase(other);
  }
  for (const Step& step : b) {
    if (unpaired.contains(step.sequence)) visit(nullptr, &step);
  }
}

}  // namespace opscope::diff
