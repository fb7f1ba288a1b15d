// Whether a series of times has stepped up by more than its own noise.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace opscope::model {

inline constexpr size_t kFewestRuns = 4;
inline constexpr double kSmallestStep = 0.05;

struct Step {
  size_t first;   // The index of the first slower time.
  double before;  // Medians.
  double after;
  double noise;  // The standard deviation on both sides, as a share of the time.
};

// The latest step up that still holds at the end. `seconds` are positive and in order of launch.
// Noise alone, if it is normal in the logarithm, gives a step with a chance of `false_alarms`.
std::optional<Step> FindStep(std::span<const double> seconds, double false_alarms);

}  // namespace opscope::model
