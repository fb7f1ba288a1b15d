#include "reader/diff/threads.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_set.h"

namespace opscope::diff {
namespace {

// Each thread is tried against this many on either side of its own place.
constexpr size_t kReach = 128;
constexpr size_t kSampledSteps = 1024;

uint64_t ResultOf(const Step& step) { return step.outputs ^ step.kind; }

using Traits = absl::flat_hash_set<uint64_t>;

Traits TraitsOf(const Thread& thread) {
  Traits traits;
  for (size_t i = 0; i < std::min(thread.steps.size(), kSampledSteps); ++i) {
    const Step& step = thread.steps[i];
    traits.insert({step.kind, step.site, ResultOf(step)});
  }
  return traits;
}

double Likeness(const Traits& a, const Traits& b) {
  const auto shared = static_cast<size_t>(
      std::count_if(a.begin(), a.end(), [&](uint64_t trait) { return b.contains(trait); }));
  return shared == 0 ? 0 : static_cast<double>(shared) / static_cast<double>(a.size() + b.size());
}

}  // namespace

std::vector<std::pair<const Thread*, const Thread*>> PairThreads(const Threads& a,
                                                                 const Threads& b) {
  static const Thread kNone;
  std::vector<Traits> traits_b;
  for (const Thread& thread : b) traits_b.push_back(TraitsOf(thread));
  std::vector<std::tuple<double, size_t, size_t, size_t>> candidates;
  for (size_t i = 0; i < a.size(); ++i) {
    const Traits traits = TraitsOf(a[i]);
    for (size_t j = i - std::min(i, kReach); j < std::min(b.size(), i + kReach); ++j) {
      const double likeness = Likeness(traits, traits_b[j]);
      if (likeness > 0) candidates.emplace_back(-likeness, std::max(i, j) - std::min(i, j), i, j);
    }
  }
  std::ranges::sort(candidates);

  std::vector<std::pair<const Thread*, const Thread*>> pairs;
  for (const Thread& thread : a) pairs.emplace_back(&thread, &kNone);
  std::vector<bool> taken(b.size());
  for (const auto& [unlikeness, distance, i, j] : candidates) {
    if (pairs[i].second != &kNone || taken[j]) continue;
    pairs[i].second = &b[j];
    taken[j] = true;
  }
  for (size_t j = 0; j < b.size(); ++j) {
    if (!taken[j]) pairs.emplace_back(&kNone, &b[j]);
  }
  return pairs;
}

Results::Results(const Threads& threads) {
  if (threads.size() < 2) return;
  for (const Thread& thread : threads) {
    for (const Step& step : thread.steps) {
      const Thread*& known = threads_.try_emplace(ResultOf(step), &thread).first->second;
      if (known != &thread) known = nullptr;
    }
  }
}

bool Results::HasElsewhere(const Step& step, const Thread* thread) const {
  const auto found = threads_.find(ResultOf(step));
  return found != threads_.end() && found->second != thread;
}

}  // namespace opscope::diff
