#include "reader/model/step.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

namespace opscope::model {
namespace {

constexpr double kOutlierDeviations = 4;
constexpr size_t kShortestLevel = 3;
constexpr size_t kMostLevels = 16;
constexpr double kLeastNoise = 0.002;
constexpr double kLeastDeviations = 2;

// The chance that Student's t exceeds `t` in size, by the finite series for an integer `freedom`.
double Tail(double t, size_t freedom) {
  freedom = std::min<size_t>(freedom, 200);
  const double angle = std::atan(t / std::sqrt(static_cast<double>(freedom)));
  const bool odd = freedom % 2 == 1;
  double sum = 0;
  double term = odd ? std::cos(angle) : 1;
  for (size_t k = odd ? 2 : 1; k < freedom; k += 2) {
    sum += term;
    term *= std::cos(angle) * std::cos(angle) * static_cast<double>(k) / static_cast<double>(k + 1);
  }
  sum *= std::sin(angle);
  return 1 - (odd ? (angle + sum) * 2 / std::numbers::pi : sum);
}

using Logs = std::span<const double>;

// Takes out of `runs` those that belong to no level: too few of their neighbours are like them.
// Returns how far apart two runs are that are not alike.
double DropOutliers(Logs logs, std::vector<size_t>& runs) {
  constexpr double kMedianGapPerDeviation = 0.954;
  std::vector<double> gaps;
  for (size_t i = 1; i < runs.size(); ++i)
    gaps.push_back(std::abs(logs[runs[i]] - logs[runs[i - 1]]));
  const double far =
      std::max(kOutlierDeviations * Median(gaps) / kMedianGapPerDeviation, kSmallestStep);
  std::vector<size_t> kept;
  for (size_t i = 0; i < runs.size(); ++i) {
    size_t alike = i < 2 ? 1 : 0;  // The first level may have begun earlier.
    for (size_t j = i - std::min(i, kShortestLevel);
         j < std::min(i + kShortestLevel + 1, runs.size()); ++j) {
      alike += std::abs(logs[runs[j]] - logs[runs[i]]) <= far ? 1 : 0;
    }
    if (alike >= kShortestLevel) kept.push_back(runs[i]);
  }
  runs = std::move(kept);
  return far;
}

// Without outliers. The last runs need not be alike if all are slow. One or two of them count only
// if no earlier run was odd, but for a first one with cold caches.
std::vector<size_t> RunsThatCount(Logs logs) {
  std::vector<size_t> runs(logs.size());
  std::iota(runs.begin(), runs.end(), 0);
  double far = DropOutliers(logs, runs);
  // The grossest outliers make the noise seem larger, and so shelter others.
  if (runs.size() >= kFewestRuns) far = DropOutliers(logs, runs);
  if (runs.empty()) return runs;
  const size_t tail = runs.back() + 1;
  const bool cold = runs.front() == 1 && logs[0] > logs[1];
  const bool steady = runs.size() + (cold ? 1 : 0) == tail;
  const double level = logs[runs.back()];
  if ((steady || logs.size() - tail >= kShortestLevel) &&
      std::ranges::all_of(logs.subspan(tail), [&](double one) { return one > level + far / 2; })) {
    for (size_t i = tail; i < logs.size(); ++i) runs.push_back(i);
  }
  return runs;
}

// Levels that fit by least squares. They are split greedily, and then joined again until each
// boundary passes a t-test that allows for the search.
class Levels {
 public:
  Levels(Logs logs, double false_alarms) : bounds_({0, logs.size()}), sums_(1) {
    for (const double value : logs) {
      sums_.push_back(sums_.back() + value - logs[0]);
      squares_ += (value - logs[0]) * (value - logs[0]);
    }
    while (count() < std::clamp<size_t>(logs.size() / kShortestLevel, 2, kMostLevels) && Split()) {
    }
    while (count() > 1 && JoinWeakest(false_alarms)) {
    }
  }

  // Level i is [bounds()[i], bounds()[i + 1]).
  const std::vector<size_t>& bounds() const { return bounds_; }

  double Noise() const {
    double rest = squares_;
    for (size_t i = 0; i < count(); ++i) {
      rest -= std::pow(Mean(bounds_[i], bounds_[i + 1]), 2) * Length(bounds_[i], bounds_[i + 1]);
    }
    return std::sqrt(std::max(rest, 0.0) / static_cast<double>(Freedom()));
  }

 private:
  size_t count() const { return bounds_.size() - 1; }
  // The first boundary is allowed for in the test, and each other one has been fitted too.
  size_t Freedom() const { return std::max(bounds_.back() + 2, 2 * count() + 1) - 2 * count(); }
  static double Length(size_t begin, size_t end) { return static_cast<double>(end - begin); }
  double Mean(size_t begin, size_t end) const {
    return (sums_[end] - sums_[begin]) / Length(begin, end);
  }

  // The squares that a boundary explains.
  double Gain(size_t begin, size_t at, size_t end) const {
    return std::pow(Mean(begin, at) - Mean(at, end), 2) * Length(begin, at) * Length(at, end) /
           Length(begin, end);
  }

  // With its gain, which is negative if there is no room. The outer levels may be shorter.
  std::pair<double, size_t> BestBoundary(size_t begin, size_t end) const {
    std::pair<double, size_t> best = {-1, 0};
    const size_t last_length = end == bounds_.back() ? 1 : kShortestLevel;
    for (size_t at = begin == 0 ? 2 : begin + kShortestLevel; at + last_length <= end; ++at) {
      best = std::max(best, {Gain(begin, at, end), at});
    }
    return best;
  }

  bool Split() {
    std::pair<double, size_t> best = {-1, 0};
    for (size_t i = 0; i < count(); ++i) {
      best = std::max(best, BestBoundary(bounds_[i], bounds_[i + 1]));
    }
    if (best.first < 0) return false;
    bounds_.insert(std::ranges::upper_bound(bounds_, best.second), best.second);
    return true;
  }

  bool JoinWeakest(double false_alarms) {
    for (size_t i = 1; i < count(); ++i) {
      bounds_[i] = BestBoundary(bounds_[i - 1], bounds_[i + 1]).second;
    }
    const double noise = std::max(Noise(), kLeastNoise);
    std::pair<double, size_t> weakest = {HUGE_VAL, 0};
    for (size_t i = 1; i < count(); ++i) {
      const size_t begin = bounds_[i - 1];
      const size_t at = bounds_[i];
      const size_t end = bounds_[i + 1];
      const double gain = Gain(begin, at, end);
      // Half the tail, since only steps up are reported.
      const double chance =
          Tail(std::sqrt(gain) / noise, Freedom()) / 2 * Length(2, bounds_.back());
      const bool small = std::abs(Mean(begin, at) - Mean(at, end)) < kLeastDeviations * noise;
      if (small || chance > false_alarms) weakest = std::min(weakest, {gain, i});
    }
    if (weakest.second != 0)
      bounds_.erase(bounds_.begin() + static_cast<ptrdiff_t>(weakest.second));
    return weakest.second != 0;
  }

  std::vector<size_t> bounds_;
  std::vector<double> sums_;  // Of the logarithms before each index, less the first.
  double squares_ = 0;
};

}  // namespace

double Median(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

std::vector<Step> FindSteps(std::span<const double> seconds, double false_alarms) {
  if (seconds.size() < kFewestRuns) return {};
  std::vector<double> logs;
  for (const double time : seconds) logs.push_back(std::log(time));
  std::vector<size_t> indices = RunsThatCount(logs);
  if (indices.size() < kShortestLevel) return {};
  for (size_t i = 0; i < indices.size(); ++i) logs[i] = logs[indices[i]];
  logs.resize(indices.size());
  indices.push_back(seconds.size());

  const Levels levels(logs, false_alarms);
  const std::vector<size_t>& bounds = levels.bounds();
  const auto level = [&](size_t i) {
    return std::exp(Median(Logs(logs).subspan(bounds[i], bounds[i + 1] - bounds[i])));
  };
  std::vector<Step> steps;
  double lowest_since = HUGE_VAL;
  for (size_t i = bounds.size() - 2; i > 0; --i) {
    lowest_since = std::min(lowest_since, level(i));
    if (lowest_since < level(i - 1) * (1 + kSmallestStep)) continue;
    steps.insert(steps.begin(), {indices[bounds[i - 1]], indices[bounds[i]], indices[bounds[i + 1]],
                                 level(i - 1), level(i), levels.Noise()});
  }
  return steps;
}

}  // namespace opscope::model
