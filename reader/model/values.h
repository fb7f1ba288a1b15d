// Comparing and showing metadata.
#pragma once

#include <optional>
#include <string>

#include "reader/profile/tree.h"

namespace opscope::model {

// Holds every int64_t exactly. A bool counts as 0 or 1.
std::optional<long double> NumberOf(const profile::Metadatum& datum);

// Below, at or above 0. Numbers come first, then NaN, then text, then null for a missing value.
int Compare(const profile::Metadatum* a, const profile::Metadatum* b);

// A key that says nothing that a run's name and date do not.
inline bool IsBookkeeping(std::string_view key) {
  return key == "run" || key == "run_id" || key == "launchdate" || key == "launchday" ||
         key.starts_with("cali.") || key.starts_with("spot.");
}

// A date is shown in local time.
std::string TextOf(const profile::Metadatum* datum);

}  // namespace opscope::model
