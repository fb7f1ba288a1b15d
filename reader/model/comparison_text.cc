#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_format.h"
#include "reader/model/comparison.h"
#include "reader/model/filter.h"
#include "reader/model/values.h"
#include "reader/report/page.h"
#include "reader/words.h"
#include "runtime/core/format/text.h"

namespace opscope::model {
namespace {

using format::Shortened;
using reader::Count;
using reader::Duration;
using reader::Page;
using reader::Row;
using reader::Style;

constexpr size_t kMostChosenColumns = 4;
constexpr size_t kCellBytes = 28;
constexpr size_t kNameBytes = 60;

std::string Cell(const profile::Metadatum* datum) { return Shortened(TextOf(datum), kCellBytes); }

// The date, the keys that were sorted by, and those that best tell the runs apart: settings have
// few values, and results many.
std::vector<std::string> ColumnsOf(const Group& group, const Query& query) {
  std::map<std::string, std::pair<size_t, std::set<std::string>>> uses;
  for (const Run* run : group.runs) {
    for (const profile::Metadatum& datum : run->tree.metadata) {
      auto& [runs, values] = uses[datum.key];
      ++runs;
      if (values.size() < 100) values.insert(TextOf(&datum));
    }
  }
  std::vector<std::string> columns;
  const auto add = [&](const std::string& key) {
    if (uses.contains(key) && std::ranges::count(columns, key) == 0) columns.push_back(key);
  };
  add("launchdate");
  std::ranges::for_each(query.sort, add);
  std::set<std::tuple<bool, size_t, size_t, std::string>> varying;
  for (const auto& [key, use] : uses) {
    const auto& [runs, values] = use;
    const size_t gaps = group.runs.size() - runs;
    const bool is_long = values.begin()->size() > kCellBytes;
    if (IsBookkeeping(key) || (values.size() == 1 && gaps == 0)) continue;
    varying.emplace(is_long, gaps, values.size(), key);
  }
  const size_t most = columns.size() + kMostChosenColumns;
  for (const auto& candidate : varying) {
    if (columns.size() < most) add(std::get<std::string>(candidate));
  }
  return columns;
}

class Writer {
 public:
  Writer(const Comparison& comparison, bool colour) : comparison_(comparison), page_(colour) {
    std::optional<std::string_view> common;
    for (const Group& group : comparison.groups) {
      for (const Run* run : group.runs) {
        std::string_view path = run->path;
        while (path.ends_with('/')) path.remove_suffix(1);
        if (common) path = {path.begin(), std::ranges::mismatch(path, *common).in1};
        common = path;
      }
    }
    folder_ = common.value_or("").substr(0, common.value_or("").rfind('/') + 1);
  }

  std::string Write() {
    size_t count = 0;
    for (const Group& group : comparison_.groups) count += group.runs.size();
    if (count == 0) return "No run matches.\n";
    page_.Line({{Count(count, "run"), Style::kBold}, folder_.empty() ? "" : " in " + folder_});
    for (const Group& group : comparison_.groups) {
      AddHeading(group);
      AddTable(group);
      AddSlowdowns(group);
    }
    AddNotes();
    return page_.text();
  }

 private:
  std::string NameOf(const Run& run) const { return run.path.substr(folder_.size()); }

  void AddHeading(const Group& group) {
    std::string heading;
    for (size_t i = 0; i < group.values.size(); ++i) {
      const auto& value = group.values[i];
      heading += comparison_.query.group[i] + " = " + TextOf(value ? &*value : nullptr) + ", ";
    }
    heading.empty() ? page_.Line() : page_.Section(heading + Count(group.runs.size(), "run"));
  }

  void AddTable(const Group& group) {
    const std::vector<std::string> columns = ColumnsOf(group, comparison_.query);
    std::vector<Row> rows = {{{"RUN", Style::kDim}}};
    for (const std::string& key : columns) rows[0].emplace_back(key, Style::kDim);
    const bool judged =
        std::ranges::any_of(group.runs, [](const Run* run) { return !run->tree.verdict.empty(); });
    rows[0].insert(rows[0].end(), {{"TIME", Style::kDim}, {judged ? "VERDICT" : "", Style::kDim}});
    for (const Run* run : group.runs) {
      Row& row = rows.emplace_back(Row{{NameOf(*run), Style::kPlace}});
      for (const std::string& key : columns) row.emplace_back(Cell(run->Find(key)));
      const std::optional<double> seconds = run->Seconds();
      row.emplace_back(seconds ? Duration(*seconds) : "-");
      row.emplace_back(run->tree.verdict,
                       run->tree.verdict == "fault" ? Style::kError : Style::kPlain);
      if (!run->LeftOut().empty()) {
        row.emplace_back("<- " + std::string(run->LeftOut()) + ", not compared", Style::kWarning);
      } else if (std::ranges::count(group.slower, run, &Slowdown::since) != 0) {
        row.emplace_back("<- slower from here", Style::kError);
      }
    }
    page_.Table(rows);
  }

  void AddSlowdowns(const Group& group) {
    page_.Line();
    if (group.latest->tree.verdict == "fault") {
      page_.Line(
          {"  ", {"fault", Style::kError}, " in the latest run: opscope why ", group.latest->path});
    }
    if (group.compared < kFewestRuns) {
      page_.Line({"  Telling a slower region from noise takes " + Count(kFewestRuns, "run") +
                  (group.compared < group.runs.size() ? " that ended well." : ".")});
    } else if (group.slower.empty()) {
      page_.Line({"  ", {"No region got slower beyond the runs' noise.", Style::kGood}});
    }
    for (const Slowdown& slowdown : group.slower) {
      const Step& step = slowdown.step;
      const bool is_new = step.before == 0;
      page_.Line(
          {"  ",
           {"slower", Style::kError},
           ": ",
           {Shortened(slowdown.path.back(), kNameBytes), Style::kBold},
           "  " + (is_new ? "" : Duration(step.before) + " -> ") + Duration(step.after) + "  ",
           {is_new ? "new region"
                   : absl::StrFormat("%+.0f%%", 100 * (step.after / step.before - 1)),
            Style::kError},
           {absl::StrFormat(" (noise %.1f%%)", 100 * step.noise), Style::kDim}});
      std::string way;
      for (const std::string_view name : std::span(slowdown.path).first(slowdown.path.size() - 1)) {
        way += (way.empty() ? "" : " > ") + Shortened(name, kNameBytes);
      }
      if (!way.empty()) page_.Line({{"    in     ", Style::kDim}, way});
      page_.Line({{"    since  ", Style::kDim},
                  {NameOf(*slowdown.since), Style::kPlace},
                  " (" + Count(slowdown.runs_after, "run") + ", against " +
                      std::to_string(slowdown.runs_before) + " before)"});
      for (const Change& change : slowdown.changes) {
        page_.Line({{"    with   ", Style::kDim},
                    change.key + " " + Cell(change.before) + " -> " + Cell(change.after)});
      }
    }
  }

  void AddNotes() {
    std::map<std::string_view, std::vector<const Run*>> runs_by_note;
    for (const Group& group : comparison_.groups) {
      for (const Run* run : group.runs) {
        for (const std::string& note : run->tree.notes) runs_by_note[note].push_back(run);
      }
    }
    std::vector<std::string> notes;
    for (const auto& [note, runs] : runs_by_note) {
      const std::string more = runs.size() > 1 ? " and " + Count(runs.size() - 1, "other") : "";
      notes.push_back(NameOf(*runs.front()) + more + ": " + std::string(note));
    }
    page_.Notes(notes);
  }

  const Comparison& comparison_;
  Page page_;
  std::string folder_;  // That holds all the runs, with its last slash.
};

}  // namespace

std::string ToText(const Comparison& comparison, bool colour) {
  return Writer(comparison, colour).Write();
}

}  // namespace opscope::model
