#include "reader/model/comparison.h"

#include <algorithm>
#include <map>
#include <set>

#include "reader/model/filter.h"
#include "reader/model/values.h"

namespace opscope::model {
namespace {

using profile::kNoParent;
using Values = std::vector<std::optional<profile::Metadatum>>;

constexpr double kFalseAlarms = 0.05;   // For a whole group.
constexpr double kSmallestLoss = 0.01;  // As a share of the run.
constexpr double kAccountedFor = 0.7;

Values ValuesOf(const Run& run, std::span<const std::string> keys) {
  Values values;
  for (const std::string& key : keys) values.push_back(ValueOf(run, key));
  return values;
}

// Missing values come last in either direction.
struct Order {
  bool operator()(const Values& a, const Values& b) const {
    for (size_t i = 0; i < a.size(); ++i) {
      const int order = Compare(a[i] ? &*a[i] : nullptr, b[i] ? &*b[i] : nullptr);
      if (order != 0) return (order < 0) != (reverse && a[i] && b[i]);
    }
    return false;
  }

  bool reverse = false;
};

struct Series {
  std::string_view name;
  int32_t parent;
  std::vector<double> seconds;
  std::vector<const Run*> runs;
  double loss_inside = 0;
};

// One for each path of any run, parents first.
std::vector<Series> SeriesOf(std::span<const Run* const> runs) {
  std::vector<Series> all;
  std::map<std::pair<int32_t, std::string_view>, int32_t> by_path;
  std::vector<int32_t> of_node;
  for (const Run* run : runs) {
    of_node.clear();
    for (const profile::TreeNode& node : run->tree.nodes) {
      const int32_t parent = node.parent == kNoParent ? kNoParent : of_node[node.parent];
      const auto [it, added] = by_path.try_emplace({parent, node.name}, all.size());
      if (added) all.push_back({node.name, parent});
      of_node.push_back(it->second);
      if (node.inclusive.avg <= 0) continue;
      all[it->second].seconds.push_back(node.inclusive.avg);
      all[it->second].runs.push_back(run);
    }
  }
  return all;
}

std::vector<Change> ChangesAt(std::span<const Run* const> runs, size_t first) {
  std::set<std::string> keys;
  for (const Run* run : {runs.front(), runs.back()}) {
    for (const profile::Metadatum& datum : run->tree.metadata) keys.insert(datum.key);
  }
  std::vector<Change> changes;
  for (const std::string& key : keys) {
    const Change change = {key, runs.front()->Find(key), runs.back()->Find(key)};
    bool follows = Compare(change.before, change.after) != 0;
    for (size_t i = 0; follows && i < runs.size(); ++i) {
      follows = Compare(runs[i]->Find(key), i < first ? change.before : change.after) == 0;
    }
    if (follows) changes.push_back(change);
  }
  return changes;
}

std::vector<Slowdown> FindSlowdowns(std::span<const Run* const> runs) {
  std::vector<Series> all = SeriesOf(runs);
  std::map<const Run*, double> least_losses;
  const auto least_loss = [&](const Series& series) {
    const auto [it, added] = least_losses.try_emplace(series.runs.back());
    if (added) it->second = kSmallestLoss * series.runs.back()->Seconds().value_or(0);
    return it->second;
  };
  const auto is_tested = [&](const Series& series) {
    return series.seconds.size() >= kFewestRuns && series.seconds.back() >= least_loss(series);
  };
  const auto tests = static_cast<double>(std::ranges::count_if(all, is_tested));

  std::vector<Slowdown> slower;
  for (auto series = all.rbegin(); series != all.rend(); ++series) {
    const std::optional<Step> step =
        is_tested(*series) ? FindStep(series->seconds, kFalseAlarms / tests) : std::nullopt;
    const double loss = step ? step->after - step->before : 0;
    const bool reported =
        step && loss >= least_loss(*series) && series->loss_inside < kAccountedFor * loss;
    if (series->parent != kNoParent) {
      all[series->parent].loss_inside += reported ? loss : series->loss_inside;
    }
    if (!reported) continue;
    std::vector<std::string_view> path = {series->name};
    for (int32_t i = series->parent; i != kNoParent; i = all[i].parent) path.push_back(all[i].name);
    std::ranges::reverse(path);
    slower.push_back({std::move(path), *step, series->runs[step->first], step->first,
                      series->runs.size() - step->first, ChangesAt(series->runs, step->first)});
  }
  std::ranges::sort(slower, {}, [](const Slowdown& s) { return s.step.before - s.step.after; });
  return slower;
}

void Sort(const Query& query, std::vector<const Run*>& runs) {
  if (query.sort.empty()) {
    if (query.reverse) std::ranges::reverse(runs);
    return;
  }
  std::multimap<Values, const Run*, Order> sorted(Order{query.reverse});
  for (const Run* run : std::exchange(runs, {})) sorted.emplace(ValuesOf(*run, query.sort), run);
  for (const auto& [values, run] : sorted) runs.push_back(run);
}

}  // namespace

absl::StatusOr<Comparison> CompareRuns(std::span<const Run> runs, const Query& query) {
  Comparison comparison = {query};
  if (runs.empty()) return comparison;
  const absl::StatusOr<Filter> filter = ParseFilter(query.where, runs);
  absl::Status status = filter.status();
  if (!status.ok()) return absl::InvalidArgumentError("--where: " + std::string(status.message()));
  for (const std::string& key : query.group) status.Update(CheckKey(key, runs));
  for (const std::string& key : query.sort) status.Update(CheckKey(key, runs));
  if (!status.ok()) return status;

  std::map<Values, std::vector<const Run*>, Order> groups;
  for (const Run& run : runs) {
    if ((*filter)(run)) groups[ValuesOf(run, query.group)].push_back(&run);
  }
  for (auto& [values, members] : groups) {
    std::vector<Slowdown> slower = FindSlowdowns(members);
    Sort(query, members);
    comparison.groups.push_back({values, std::move(members), std::move(slower)});
  }
  return comparison;
}

}  // namespace opscope::model
