// Many runs: finding them, reading them, and their metadata.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reader/cali/read.h"
#include "reader/profile/tree.h"

namespace opscope::model {

struct Source {
  std::string path;
  bool is_recording;  // Else a Caliper file.
};

struct Wanted {
  bool recordings = true;
  bool cali_files = true;
};

// Searches folders to any depth, except hidden ones. In order of path, each once. A path that
// holds no run is an error.
absl::StatusOr<std::vector<Source>> FindRuns(std::span<const std::string> paths, Wanted wanted);

// One result for each source.
std::vector<absl::StatusOr<profile::Tree>> ReadTrees(
    std::span<const Source> sources, unsigned max_threads,
    const std::optional<cali::MetricNames>& metrics = {});

struct Run {
  std::string path;
  profile::Tree tree;

  const profile::Metadatum* Find(std::string_view key) const;
  // The roots' inclusive time, averaged over ranks. Nothing if no time is known.
  std::optional<double> Seconds() const;
  // Why its times say nothing of the program's speed: "failed", "cut short", or empty.
  std::string_view LeftOut() const {
    if (tree.verdict == "fault") return "failed";
    return tree.cut_short ? "cut short" : "";
  }
};

struct Runs {
  std::vector<Run> runs;            // By launchdate; those without one come last, by path.
  std::vector<std::string> errors;  // A message for each run that could not be read.
};

absl::StatusOr<Runs> LoadRuns(std::span<const std::string> paths);

}  // namespace opscope::model
