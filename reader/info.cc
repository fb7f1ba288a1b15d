#include "reader/info.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "reader/store/op.h"
#include "reader/words.h"
#include "runtime/recording/workers.h"

namespace opscope::reader {
namespace {

constexpr size_t kDamagedFilesNamed = 6;
constexpr uint64_t kMaxDropped = uint64_t{1} << 48;

ProcessInfo InfoOf(const Process& process) {
  const pb::Process& about = process.metadata().process();
  ProcessInfo info = {process.set().folder, about.host(), about.pid()};
  if (about.has_rank()) info.rank = about.rank();
  info.state = process.state();
  info.ops.dropped = std::min(process.metadata().losses.ops_dropped(), kMaxDropped);
  info.ops.recorded = info.ops.dropped;
  for (const format::File file : {format::kExecution, format::kTraces}) {
    info.ops.recorded += process.ops(file).recorded();
    info.ops.kept += process.ops(file).entries().size();
  }
  return info;
}

void AddDamage(const Process& process, std::vector<DamagedFile>& damaged) {
  for (int file = 0; file < format::kRegions; ++file) {
    const RecordFile& records = process.file(static_cast<format::File>(file));
    Damage damage = records.damage();
    if (process.state() == State::kRunning) {
      damage.tail_bytes = 0;
      if (damage.error == ENOENT) damage.error = 0;
    }
    if (damage.error != 0 || damage.skipped_bytes + damage.tail_bytes != 0) {
      damaged.push_back({records.content().path, damage});
    }
  }
}

Info::MetadataValue ValueOf(const pb::MetadataEntry& entry) {
  if (entry.has_integer()) return entry.integer();
  if (entry.has_real()) return entry.real();
  if (entry.has_boolean()) return entry.boolean();
  return entry.text();
}

std::string Describe(const DamagedFile& file) {
  const auto& [error, skipped, tail] = file.damage;
  if (error == ENOENT) return absl::StrCat(file.path, " is missing");
  if (error != 0) {
    return absl::StrCat(file.path, " cannot be read: ", std::generic_category().message(error));
  }
  return absl::StrCat(file.path, " is damaged: ", Count(skipped + tail, "byte"),
                      skipped == 0 ? " at its end" : "", " had to be skipped");
}

std::vector<std::string> NotesOf(const Process& process) {
  const Metadata& metadata = process.metadata();
  std::vector<std::string> notes = metadata.notes;
  notes.insert(notes.end(), metadata.unseen.begin(), metadata.unseen.end());
  if (const std::string& ops = metadata.process().ops(); !ops.empty()) {
    notes.push_back(absl::StrCat("only ops that match OPSCOPE_OPS=", ops, " were recorded"));
  }
  if (const std::string& dtypes = metadata.process().dtypes(); !dtypes.empty()) {
    notes.push_back(absl::StrCat("only values of OPSCOPE_DTYPES=", dtypes, " were looked at"));
  }
  if (!process.journal_failure().empty()) {
    notes.push_back(absl::StrCat("the last ops are missing, because a journal cannot be read: ",
                                 process.journal_failure()));
  }
  if (metadata.ours() && !metadata.ended && process.state() != State::kRunning) {
    notes.emplace_back("a file set stops without its closing record, so its end may be missing");
  }
  return notes;
}

void AddNotes(const Recording& recording, Info& info) {
  absl::flat_hash_set<std::string> said;
  const auto say = [&](std::string note) {
    if (said.insert(note).second) info.notes.push_back(std::move(note));
  };
  std::set<int> ranks;
  int job_size = 0;
  std::string cause_of_losses;
  for (const auto& process : recording.processes()) {
    for (std::string& note : NotesOf(*process)) say(std::move(note));
    const Metadata& metadata = process->metadata();
    ranks.insert(process->rank());
    job_size = std::max(job_size, metadata.process().job_size());
    if (cause_of_losses.empty()) cause_of_losses = metadata.losses.cause();
  }
  if (const uint64_t removed = workers::CountRemoved(recording.folder()); removed != 0) {
    say(absl::StrCat("the recordings of ", Count(removed, "finished worker"),
                     " were left out by OPSCOPE_MAX_SIZE"));
  }
  info.lacks_ranks = std::ssize(ranks) < job_size;
  if (info.lacks_ranks) {
    say(absl::StrCat("this folder holds ", Grouped(ranks.size()), " of the job's ",
                     Count(job_size, "rank")));
  }
  if (info.ops.dropped != 0) {
    say(absl::StrCat(Count(info.ops.dropped, "op"), " could not be written",
                     cause_of_losses.empty() ? "" : ": ", cause_of_losses));
  }
  if (info.ops.left_out() != 0) {
    say(absl::StrCat(Grouped(info.ops.left_out()), " of ", Count(info.ops.recorded, "op"),
                     " were left out by OPSCOPE_KEEP or OPSCOPE_MAX_SIZE",
                     info.damage.empty() ? "" : ", or lost to damage"));
  }
  const size_t named = std::min(info.damage.size(), kDamagedFilesNamed);
  for (size_t i = 0; i < named; ++i) say(Describe(info.damage[i]));
  if (named < info.damage.size()) {
    say(absl::StrCat("damaged or missing too: ", Count(info.damage.size() - named, "other file")));
  }
}

}  // namespace

pb::TensorDebugMode ModeOf(const Process& process) {
  if (process.metadata().ours()) return process.metadata().process().mode();
  OpReader reader(process);
  for (const format::File file : {format::kExecution, format::kTraces}) {
    if (process.ops(file).entries().empty()) continue;
    if (const pb::DebugEvent* event = reader.ReadEvent({file, 0})) {
      return event->has_execution() ? event->execution().tensor_debug_mode()
                                    : event->graph_execution_trace().tensor_debug_mode();
    }
  }
  return pb::UNSPECIFIED;
}

Info InfoOf(const Recording& recording) {
  const Process& first = *recording.processes().front();
  const Metadata& metadata = first.metadata();
  Info info = {recording.folder(), recording.state()};
  if (metadata.has_header) {
    info.writer =
        metadata.ours() ? "opscope" : "TensorFlow " + metadata.header.tensorflow_version();
  }
  if (const auto mode = ModeOf(first); mode != pb::UNSPECIFIED) {
    info.mode = metadata.process().watch() ? "WATCH" : pb::TensorDebugMode_Name(mode);
  }
  info.start_time = metadata.start_time;
  info.command = {metadata.process().command().begin(), metadata.process().command().end()};
  for (const auto& [key, entry] : metadata.entries) info.metadata[key] = ValueOf(entry);
  for (const auto& process : recording.processes()) {
    const OpCounts& ops = info.processes.emplace_back(InfoOf(*process)).ops;
    info.ops.recorded += ops.recorded;
    info.ops.kept += ops.kept;
    info.ops.dropped += ops.dropped;
    info.needs_recovery |= process->needs_recovery();
    AddDamage(*process, info.damage);
  }
  AddNotes(recording, info);
  return info;
}

}  // namespace opscope::reader
