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

// Time that was lost from one of the compared runs on.
struct Loss {
  size_t since;
  double seconds;
};

struct Series {
  std::string_view name;
  int32_t parent;
  std::vector<double> seconds;
  std::vector<size_t> runs;
  std::vector<Step> steps;     // With indices into the runs, not into `seconds`.
  std::vector<Loss> reported;  // Inside it.
};

// The whole runs' series, and then one for each path of any run, parents first.
std::vector<Series> SeriesOf(std::span<const Run* const> runs) {
  std::vector<Series> all = {{"", kNoParent}};
  std::map<std::pair<int32_t, std::string_view>, int32_t> by_path;
  std::vector<int32_t> of_node;
  for (size_t run = 0; run < runs.size(); ++run) {
    const auto add = [&](Series& series, double seconds) {
      if (seconds <= 0) return;
      series.seconds.push_back(seconds);
      series.runs.push_back(run);
    };
    add(all[0], runs[run]->Seconds().value_or(0));
    of_node.clear();
    for (const profile::TreeNode& node : runs[run]->tree.nodes) {
      const int32_t parent = node.parent == kNoParent ? 0 : of_node[node.parent];
      const auto [it, added] = by_path.try_emplace({parent, node.name}, all.size());
      if (added) all.push_back({node.name, parent});
      of_node.push_back(it->second);
      add(all[it->second], node.inclusive.avg);
    }
  }
  return all;
}

// A measurement differs in every run, and marks no range as a commit does.
std::vector<Change> ChangesAt(std::span<const Run* const> runs, const Step& step) {
  const Run& last_before = *runs[step.first - 1];
  std::set<std::string> keys;
  for (const Run* run : {&last_before, runs[step.first]}) {
    for (const profile::Metadatum& datum : run->tree.metadata) keys.insert(datum.key);
  }
  const auto less = [](const auto* a, const auto* b) { return Compare(a, b) < 0; };
  std::vector<Change> changes;
  for (const std::string& key : keys) {
    std::array<std::set<const profile::Metadatum*, decltype(less)>, 2> sides;
    for (size_t i = step.begin; i < step.end; ++i) {
      sides[i < step.first ? 0 : 1].insert(runs[i]->Find(key));
    }
    const Change change = {key, last_before.Find(key), runs[step.first]->Find(key)};
    const bool measured = change.after != nullptr && sides[0].size() + sides[1].size() > 2 &&
                          std::holds_alternative<double>(change.after->value);
    const auto recurs = [&](const auto* value) { return sides[0].contains(value); };
    if (!IsBookkeeping(key) && !measured && std::ranges::none_of(sides[1], recurs)) {
      changes.push_back(change);
    }
  }
  return changes;
}

size_t Distance(size_t a, size_t b) { return std::max(a, b) - std::min(a, b); }

const Step* NearestStep(const Series& series, size_t run) {
  const auto nearest = std::ranges::min_element(
      series.steps, {}, [&](const Step& step) { return Distance(step.first, run); });
  return nearest != series.steps.end() ? &*nearest : nullptr;
}

// A region that began when the one around it got slower. A renamed one is no loss.
std::optional<Step> StepOfNewRegion(const Series& series, const Series& around) {
  const size_t first = series.runs.front();
  const Step* outer = NearestStep(around, first);
  if (outer == nullptr || Distance(outer->first, first) > 1 || first <= outer->begin ||
      first >= outer->end || series.runs.back() != around.runs.back()) {
    return std::nullopt;
  }
  const size_t count = std::ranges::lower_bound(series.runs, outer->end) - series.runs.begin();
  return Step{outer->begin, first, outer->end, 0, Median({series.seconds.data(), count}),
              outer->noise};
}

std::vector<Slowdown> FindSlowdowns(std::span<const Run* const> runs) {
  std::vector<Series> all = SeriesOf(runs);
  std::vector<double> least_losses;
  for (const Run* run : runs) least_losses.push_back(kSmallestLoss * run->Seconds().value_or(0));
  const auto matters = [&](const Series& series) {
    return !series.runs.empty() && series.seconds.back() >= least_losses[series.runs.back()];
  };
  const auto tests = static_cast<double>(std::ranges::count_if(all, matters));
  for (Series& series : all) {
    if (!matters(series)) continue;
    series.steps = FindSteps(series.seconds, kFalseAlarms / tests);
    for (Step& step : series.steps) {
      step = {series.runs[step.begin],
              series.runs[step.first],
              series.runs[step.end - 1] + 1,
              step.before,
              step.after,
              step.noise};
    }
    if (series.parent == kNoParent || all[series.parent].runs.empty() ||
        series.runs.front() == all[series.parent].runs.front()) {
      continue;
    }
    if (const std::optional<Step> birth = StepOfNewRegion(series, all[series.parent])) {
      series.steps.insert(series.steps.begin(), *birth);
    }
  }

  std::vector<Slowdown> slower;
  for (auto series = all.rbegin(); series->parent != kNoParent; ++series) {
    std::vector<Loss>& around = all[series->parent].reported;
    std::vector<Loss> unclaimed = series->reported;
    for (const Step& step : series->steps) {
      const auto is_this = [&](Loss inner) { return NearestStep(*series, inner.since) == &step; };
      const double loss = step.after - step.before;
      double inside = 0;
      for (const Loss inner : series->reported) inside += is_this(inner) ? inner.seconds : 0;
      if (loss < least_losses[series->runs.back()] || inside >= kAccountedFor * loss) continue;
      std::erase_if(unclaimed, is_this);
      around.push_back({step.first, loss});
      std::vector<std::string_view> path = {series->name};
      for (int32_t i = series->parent; i > 0; i = all[i].parent) path.push_back(all[i].name);
      std::ranges::reverse(path);
      slower.push_back({std::move(path), step, runs[step.first], step.first,
                        runs.size() - step.first, ChangesAt(runs, step)});
    }
    around.insert(around.end(), unclaimed.begin(), unclaimed.end());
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
    std::vector<const Run*> compared = members;
    std::erase_if(compared, [](const Run* run) { return !run->LeftOut().empty(); });
    Group group = {values, members, members.back(), compared.size(), FindSlowdowns(compared)};
    Sort(query, group.runs);
    comparison.groups.push_back(std::move(group));
  }
  return comparison;
}

bool Comparison::HasFinding() const {
  return std::ranges::any_of(groups, [](const Group& group) {
    return !group.slower.empty() || group.latest->tree.verdict == "fault";
  });
}

}  // namespace opscope::model
