// Runs filtered, grouped and sorted, and the regions that got slower in each group.
#pragma once

#include <string>
#include <vector>

#include "reader/model/runs.h"
#include "reader/model/step.h"

namespace opscope::model {

struct Query {
  std::string where;
  std::vector<std::string> group;
  std::vector<std::string> sort;
  bool reverse = false;
};

// A key whose values before a step are none of those after it, in the two runs around the step.
struct Change {
  std::string key;
  const profile::Metadatum* before;  // Null where it is missing.
  const profile::Metadatum* after;
};

struct Slowdown {
  std::vector<std::string_view> path;
  Step step;  // Of inclusive time, averaged over ranks. A new region had 0 before.
  const Run* since;
  size_t runs_before;
  size_t runs_after;
  std::vector<Change> changes;
};

struct Group {
  std::vector<std::optional<profile::Metadatum>> values;  // One for each of Query::group.
  std::vector<const Run*> runs;
  const Run* latest = nullptr;
  size_t compared = 0;
  // The largest loss first. A region is left out if slower ones inside it account for its loss.
  std::vector<Slowdown> slower;
};

// Points into the runs that it was made from.
struct Comparison {
  Query query;
  std::vector<Group> groups;

  bool HasFinding() const;  // A slower region, or a fault in a group's latest run.
};

// `runs` are in order of launch.
absl::StatusOr<Comparison> CompareRuns(std::span<const Run> runs, const Query& query);

std::string ToText(const Comparison& comparison, bool colour);
std::string ToJson(const Comparison& comparison, std::span<const std::string> errors);

}  // namespace opscope::model
