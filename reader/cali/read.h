// A Caliper file as a run's tree.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "reader/profile/tree.h"

namespace opscope::cali {

// The attributes that hold inclusive seconds over ranks: min, max, avg and sum.
using MetricNames = std::array<std::string, 4>;

// Fills in metadata, paths and inclusive time. A path that the file names but does not measure has
// no ranks. Without `metrics`, those of a spot profile are read, or else exclusive times are added
// up. Tree::notes says why there are no times. Errors name the file and the line.
absl::StatusOr<profile::Tree> ParseTree(std::string text, std::string_view file_name,
                                        const std::optional<MetricNames>& metrics = {});

absl::StatusOr<profile::Tree> ReadTree(const std::string& path,
                                       const std::optional<MetricNames>& metrics = {});

}  // namespace opscope::cali
