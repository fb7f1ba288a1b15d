// Where a series of times has stepped up by more than its own noise.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace opscope::model {

inline constexpr size_t kFewestRuns = 4;
inline constexpr double kSmallestStep = 0.05;

// Between two levels, which are [begin, first) and [first, end).
struct Step {
  size_t begin;
  size_t first;
  size_t end;
  double before;  // Medians.
  double after;
  double noise;  // The standard deviation within the levels, as a share of the time.
};

// The steps up that still hold at the end, in order. `seconds` are positive and in order of launch.
// Noise alone, if it is normal in the logarithm, gives a step with a chance of `false_alarms`.
std::vector<Step> FindSteps(std::span<const double> seconds, double false_alarms);

double Median(std::span<const double> values);

}  // namespace opscope::model
