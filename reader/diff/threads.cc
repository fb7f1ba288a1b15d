#include "reader/diff/threads.h"

#include <algorithm>
#include <deque>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace opscope::diff {
namespace {

// A thread without an equal is tried against this many on either side of its own place.
constexpr size_t kReach = 128;
constexpr size_t kSampledSteps = 1024;

using Traits = absl::flat_hash_set<uint64_t>;
using Pairs = std::vector<std::array<const Thread*, 2>>;

uint64_t ResultOf(const Step& step) { return step.outputs ^ step.kind; }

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

// Both take the threads that they pair out of `a` and `b`.
void PairEqual(std::vector<const Thread*>& a, std::vector<const Thread*>& b, Pairs& pairs) {
  const auto hash = [](const Thread& thread) {
    uint64_t all = 0;
    for (const Step& step : thread.steps) all = all * 0x9E3779B97F4A7C15 + ResultOf(step);
    return all;
  };
  absl::flat_hash_map<uint64_t, std::vector<const Thread**>> in_b;
  for (const Thread*& thread : b) in_b[hash(*thread)].push_back(&thread);
  for (const Thread*& thread : a) {
    std::vector<const Thread**>& equals = in_b[hash(*thread)];
    if (equals.empty()) continue;
    pairs.push_back({std::exchange(thread, nullptr), std::exchange(*equals.back(), nullptr)});
    equals.pop_back();
  }
  std::erase(a, nullptr);
  std::erase(b, nullptr);
}

void PairAlike(std::vector<const Thread*>& a, std::vector<const Thread*>& b, Pairs& pairs) {
  std::vector<Traits> traits_b;
  traits_b.reserve(b.size());
  for (const Thread* thread : b) traits_b.push_back(TraitsOf(*thread));
  std::vector<std::tuple<double, size_t, size_t, size_t>> candidates;
  for (size_t i = 0; i < a.size(); ++i) {
    const Traits traits = TraitsOf(*a[i]);
    for (size_t j = i - std::min(i, kReach); j < std::min(b.size(), i + kReach); ++j) {
      const double likeness = Likeness(traits, traits_b[j]);
      if (likeness > 0) candidates.emplace_back(-likeness, std::max(i, j) - std::min(i, j), i, j);
    }
  }
  std::ranges::sort(candidates);
  for (const auto& [unlikeness, distance, i, j] : candidates) {
    if (a[i] == nullptr || b[j] == nullptr) continue;
    pairs.push_back({std::exchange(a[i], nullptr), std::exchange(b[j], nullptr)});
  }
  std::erase(a, nullptr);
  std::erase(b, nullptr);
}

// A thread without a partner gets an empty one.
Pairs PairThreads(const Threads& a, const Threads& b, bool firsts_paired) {
  static const Thread kNone;
  Pairs pairs;
  if (firsts_paired) pairs.push_back({a.data(), b.data()});
  std::array<std::vector<const Thread*>, 2> left;
  for (size_t i = pairs.size(); i < a.size(); ++i) left[0].push_back(&a[i]);
  for (size_t i = pairs.size(); i < b.size(); ++i) left[1].push_back(&b[i]);
  PairEqual(left[0], left[1], pairs);
  PairAlike(left[0], left[1], pairs);
  for (const Thread* thread : left[0]) pairs.push_back({thread, &kNone});
  for (const Thread* thread : left[1]) pairs.push_back({&kNone, thread});
  return pairs;
}

void AlignPair(const Thread& a, const Thread& b, PairVisitor visit) {
  (a.has_gaps || b.has_gaps ? AlignByNumber : Align)(a.steps, b.steps, visit);
}

struct Match {
  size_t track;
  std::array<const Step*, 2> steps;
  bool by_chance = false;  // An exchange between others has brought them together.

  bool IsSingle() const { return steps[0] == nullptr || steps[1] == nullptr; }
  bool IsSettled() const { return !IsSingle() && steps[0]->outputs == steps[1]->outputs; }
};

// Gives each op of A that is `open` an open op of B with the same key. The former partner of the
// first takes the place of the second. Within `ordered_track` order counts, so nothing is
// exchanged.
template <typename Open, typename Key>
void Exchange(std::vector<Match>& matches, size_t ordered_track, Open open, Key key) {
  absl::flat_hash_map<uint64_t, std::deque<size_t>> offers;
  const auto offer = [&](size_t i) {
    const Step* step = matches[i].steps[1];
    if (step != nullptr && open(matches[i])) offers[key(*step)].push_back(i);
  };
  for (size_t i = 0; i < matches.size(); ++i) offer(i);
  for (Match& match : matches) {
    if (match.steps[0] == nullptr || !open(match)) continue;
    const uint64_t wanted = key(*match.steps[0]);
    const auto found = offers.find(wanted);
    while (found != offers.end() && !found->second.empty()) {
      const size_t i = found->second.front();
      Match& other = matches[i];
      const bool stands =
          other.steps[1] != nullptr && open(other) && key(*other.steps[1]) == wanted;
      if (stands && other.track == ordered_track && match.track == ordered_track) break;
      found->second.pop_front();
      if (!stands) continue;
      std::swap(match.steps[1], other.steps[1]);
      other.by_chance = true;
      match.by_chance = false;
      offer(i);
      break;
    }
  }
}

}  // namespace

void AlignThreads(const Threads& a, const Threads& b, bool firsts_paired, TrackVisitor visit) {
  const Pairs pairs = PairThreads(a, b, firsts_paired);
  std::vector<Match> matches;
  for (size_t track = 0; track < pairs.size(); ++track) {
    AlignPair(*pairs[track][0], *pairs[track][1], [&](const Step* x, const Step* y) {
      pairs.size() == 1 ? visit(track, x, y) : matches.push_back({track, {x, y}});
    });
  }
  const size_t ordered_track = firsts_paired ? 0 : SIZE_MAX;
  Exchange(
      matches, ordered_track, [](const Match& match) { return !match.IsSettled(); }, ResultOf);
  for (size_t i = 0, count = matches.size(); i < count; ++i) {
    Match& match = matches[i];
    if (!match.by_chance || match.IsSingle() || match.steps[0]->site == match.steps[1]->site)
      continue;
    matches.push_back({pairs.size(), {nullptr, std::exchange(match.steps[1], nullptr)}});
  }
  Exchange(matches, ordered_track, std::mem_fn(&Match::IsSingle),
           [](const Step& step) { return step.site; });
  for (const Match& match : matches) {
    const auto [x, y] = match.steps;
    if (x != nullptr || y != nullptr) visit(match.track, x, y);
  }
}

}  // namespace opscope::diff
