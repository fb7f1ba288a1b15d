#include "reader/model/step.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace opscope::model {
namespace {

constexpr double kSpikeRatio = 1.5;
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

double Median(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

struct Split {
  size_t at = 0;
  double noise = 0;
};

// The split into two levels that fits best, if it passes a t-test that allows for the search.
std::optional<Split> FindSplit(std::span<const double> logs, double false_alarms) {
  if (logs.size() < kFewestRuns - 1) return std::nullopt;
  const auto count = static_cast<double>(logs.size());
  double mean = 0;
  double squares = 0;
  for (const double value : logs) mean += value / count;
  for (const double value : logs) squares += (value - mean) * (value - mean);

  Split split;
  double explained = 0;
  double shift = 0;
  double left_sum = logs[0] - mean;
  for (size_t at = 2; at < logs.size(); ++at) {
    left_sum += logs[at - 1] - mean;
    const double weight = count / (static_cast<double>(at) * (count - static_cast<double>(at)));
    if (left_sum * left_sum * weight <= explained) continue;
    explained = left_sum * left_sum * weight;
    shift = std::abs(left_sum * weight);
    split.at = at;
  }
  split.noise = std::sqrt(std::max(squares - explained, 0.0) / (count - 2));
  const double noise = std::max(split.noise, kLeastNoise);
  // Half the tail, since only steps up are reported.
  const double chance = Tail(std::sqrt(explained) / noise, logs.size() - 2) / 2 * (count - 2);
  if (shift < kLeastDeviations * noise || chance > false_alarms) return std::nullopt;
  return split;
}

}  // namespace

std::optional<Step> FindStep(std::span<const double> seconds, double false_alarms) {
  if (seconds.size() < kFewestRuns) return std::nullopt;
  // A lone slow run in the past, such as a first one with cold caches, would hide any step.
  std::vector<size_t> indices;
  std::vector<double> logs;
  for (size_t i = 0; i < seconds.size(); ++i) {
    if (i + 1 < seconds.size() &&
        seconds[i] > kSpikeRatio * std::max(seconds[i + 1], i > 0 ? seconds[i - 1] : 0)) {
      continue;
    }
    indices.push_back(i);
    logs.push_back(std::log(seconds[i]));
  }

  std::vector<Step> levels;  // Each split, with the level before it.
  std::span<const double> rest = logs;
  while (const std::optional<Split> split = FindSplit(rest, false_alarms)) {
    const double before = std::exp(Median(rest.first(split->at)));
    rest = rest.subspan(split->at);
    levels.push_back({indices[logs.size() - rest.size()], before, 0, split->noise});
  }
  const double now = std::exp(Median(rest));
  for (auto step = levels.rbegin(); step != levels.rend(); ++step) {
    step->after = now;
    if (now >= step->before * (1 + kSmallestStep)) return *step;
  }
  return std::nullopt;
}

}  // namespace opscope::model
