// Conditions on a run's metadata, such as `jobsize >= 64 and compiler == clang`.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "reader/model/runs.h"

namespace opscope::model {

// Every run has these, unless its metadata does.
inline constexpr std::string_view kTimeKey = "time";
inline constexpr std::string_view kVerdictKey = "verdict";

std::optional<profile::Metadatum> ValueOf(const Run& run, std::string_view key);

// Fails if none of the runs has the key, and lists those that they do have.
absl::Status CheckKey(std::string_view key, std::span<const Run> runs);

using Filter = std::function<bool(const Run&)>;

// A value is read as the type that its key has in `runs`. A comparison is false for a run that
// lacks the key. Blank text holds for every run.
absl::StatusOr<Filter> ParseFilter(std::string_view text, std::span<const Run> runs);

}  // namespace opscope::model
