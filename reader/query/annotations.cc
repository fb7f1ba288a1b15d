#include "reader/query/annotations.h"

namespace opscope::reader {
namespace {

// Calls `visit(file, site, tally)` for each site that has ops.
template <typename Visit>
void ForEachSite(const Process& process, Visit visit) {
  for (const format::File file : {format::kExecution, format::kTraces}) {
    std::vector<OpTally> tallies(process.ops(file).sites().size());
    for (const OpEntry& entry : process.ops(file).entries()) {
      tallies[entry.site].Add({1, (entry.traits & kNotFinite) != 0 ? 1U : 0U});
    }
    for (uint32_t site = 0; site < tallies.size(); ++site) visit(file, site, tallies[site]);
  }
}

std::set<int> LinesInStack(const Process& process, const pb::CodeLocation& stack,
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

}  // namespace

std::map<std::string, OpTally> AnnotateFiles(OpTable& table) {
  std::map<std::string, OpTally> files;
  // Libraries without debug information are listed as files too, but have no lines.
  const std::vector<SourceTable::File>& known = table.process().sources().files;
  for (const auto& [id, frame] : table.process().frames().by_id) {
    const auto index = static_cast<size_t>(frame.file_line_col().file_index());
    if (frame.file_line_col().line() > 0 && index < known.size()) files[known[index].path];
  }
  ForEachSite(table.process(), [&](format::File file, uint32_t site, const OpTally& tally) {
    const std::optional<frames::Frame>& place = table.FactsOf(file, site).place;
    if (place && files.contains(place->file)) files[place->file].Add(tally);
  });
  return files;
}

std::map<int, LineAnnotation> AnnotateLines(OpTable& table, const std::string& path) {
  const Process& process = table.process();
  std::map<int, LineAnnotation> lines;
  ForEachSite(process, [&](format::File file, uint32_t site, const OpTally& tally) {
    for (const int number : LinesInStack(process, process.LocationOf(file, site), path)) {
      const SiteFacts& facts = table.FactsOf(file, site);
      const bool own = facts.place && facts.place->line == number && facts.place->file == path;
      (own ? lines[number].own : lines[number].below).Add(tally);
      if (own) lines[number].types.insert(facts.type);
    }
  });
  return lines;
}

}  // namespace opscope::reader
