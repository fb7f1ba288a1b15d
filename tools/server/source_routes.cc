// The source text that a recording holds, and the ops of each line. No other file is ever read.
#include <algorithm>
#include <array>
#include <set>

#include "tools/server/route.h"

namespace opscope::server {
namespace {

using reader::JsonWriter;

struct Tally {
  void Add(const Tally& other) {
    ops += other.ops;
    not_finite += other.not_finite;
  }

  uint64_t ops = 0;
  uint64_t not_finite = 0;
};

// Calls `visit(file, site, tally)` for each site that has ops.
template <typename Visit>
void ForEachSite(const reader::Process& process, Visit visit) {
  for (const format::File file : {format::kExecution, format::kTraces}) {
    std::vector<Tally> tallies(process.ops(file).sites().size());
    for (const reader::OpEntry& entry : process.ops(file).entries()) {
      tallies[entry.site].Add({1, (entry.traits & reader::kNotFinite) != 0 ? 1U : 0U});
    }
    for (uint32_t site = 0; site < tallies.size(); ++site) visit(file, site, tallies[site]);
  }
}

void AddTally(const Tally& tally, JsonWriter& json) {
  json.Field("ops", tally.ops);
  json.Field("not_finite", tally.not_finite);
}

std::string Files(Request& request) {
  reader::OpTable& table = request.process().table;
  std::map<std::string, Tally> files;
  ForEachSite(table.process(), [&](format::File file, uint32_t site, const Tally& tally) {
    if (const auto& place = table.FactsOf(file, site).place) files[place->file].Add(tally);
  });
  // Libraries without debug information are listed as files too, but have no lines.
  std::set<std::string> with_lines;
  for (const auto& [id, frame] : table.process().frames().by_id) {
    const auto index = static_cast<size_t>(frame.file_line_col().file_index());
    const auto& known = table.process().sources().files;
    if (frame.file_line_col().line() > 0 && index < known.size())
      with_lines.insert(known[index].path);
  }
  JsonWriter json;
  json.List([&] {
    for (const std::string& path : with_lines) {
      json.Object([&] {
        json.Field("path", path);
        AddTally(files[path], json);
      });
    }
  });
  return json.Take();
}

std::string Text(Request& request) {
  JsonWriter json;
  json.Value(request.process().table.process().SourceLines(request.Text("file")));
  return json.Take();
}

struct Line {
  Tally own;
  Tally below;  // Ops that it only led to.
  std::set<std::string> types;
};

std::set<int> LinesInStack(const reader::Process& process, const pb::CodeLocation& stack,
                           const std::string& path) {
  std::set<int> lines;
  for (const std::string& id : stack.stack_frame_ids()) {
    const auto frame = process.frames().by_id.find(id);
    if (frame == process.frames().by_id.end()) continue;
    const auto index = static_cast<size_t>(frame->second.file_line_col().file_index());
    if (index < process.sources().files.size() && process.sources().files[index].path == path) {
      lines.insert(frame->second.file_line_col().line());
    }
  }
  return lines;
}

std::string Annotations(Request& request) {
  const std::string path = request.Text("file");
  reader::OpTable& table = request.process().table;
  const reader::Process& process = table.process();
  std::map<int, Line> lines;
  ForEachSite(process, [&](format::File file, uint32_t site, const Tally& tally) {
    for (const int number : LinesInStack(process, process.LocationOf(file, site), path)) {
      const reader::SiteFacts& facts = table.FactsOf(file, site);
      const bool own = facts.place && facts.place->line == number && facts.place->file == path;
      (own ? lines[number].own : lines[number].below).Add(tally);
      if (own) lines[number].types.insert(facts.type);
    }
  });
  JsonWriter json;
  json.Object([&] {
    for (const auto& entry : lines) {
      json.Object(std::to_string(entry.first), [&] {
        AddTally(entry.second.own, json);
        json.Field("types", entry.second.types);
        json.Field("below", entry.second.below.ops);
      });
    }
  });
  return json.Take();
}

constexpr auto kRoutes =
    std::to_array<Route>({{"files", Files}, {"text", Text}, {"annotations", Annotations}});

}  // namespace

const std::span<const Route> kSourceRoutes = kRoutes;

}  // namespace opscope::server
