#include "reader/store/process.h"

#include "absl/strings/str_cat.h"
#include "runtime/recording/writer/replay.h"

namespace opscope::reader {
namespace {

using writer::JournalState;

absl::Status CheckVersion(const FileSet& set, const Metadata& metadata) {
  const uint32_t version = metadata.process().format_version();
  if (version <= format::kFormatVersion) return absl::OkStatus();
  return absl::UnimplementedError(absl::StrCat(
      set.folder.string(), " has format version ", version, ", and this opscope reads ",
      "up to version ", format::kFormatVersion, "; read it with a newer opscope"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Process>> Process::Open(FileSet set, bool with_ops) {
  std::unique_ptr<Process> process(new Process(std::move(set)));
  const FileSet& files = process->set_;
  process->with_ops_ = with_ops;
  for (size_t i = 0; i < format::kFileCount; ++i) {
    process->files_[i] = RecordFile({files.PathOf(static_cast<format::File>(i))});
  }
  if (writer::StateOfJournal(files.folder) == JournalState::kAbandoned) {
    auto completed = writer::Replay(files.folder);
    process->abandoned_ = true;
    if (completed.ok()) {
      for (size_t i = 0; i < format::kFileCount; ++i) {
        auto& [path, valid_bytes, appended] = (*completed)[i];
        process->files_[i] = RecordFile({std::move(path), valid_bytes, std::move(appended)});
      }
    } else if (writer::StateOfJournal(files.folder) == JournalState::kAbandoned) {
      process->journal_failure_ = std::string(completed.status().message());
    } else {
      process->abandoned_ = false;  // It was recovered meanwhile.
    }
  }
  process->ScanMetadata();
  if (absl::Status status = CheckVersion(files, process->metadata_); !status.ok()) return status;
  process->Update();
  return process;
}

bool Process::ScanMetadata() {
  return files_[format::kMetadata].Scan(
      [&](uint64_t, std::string_view record) { return metadata_.Add(record); });
}

bool Process::Update() {
  const JournalState journal = writer::StateOfJournal(set_.folder);
  const bool journal_as_before = abandoned_ == (journal == JournalState::kAbandoned);
  live_ = !abandoned_ && journal != JournalState::kAbsent;

  // A live process bounds these two by replacing them.
  files_[format::kExecution].Hold(live_);
  files_[format::kTraces].Hold(live_);

  // Against the order of writing, so that whatever a record refers to is read after it.
  RecordFile& sources = files_[format::kSourceFiles];
  const auto scan_ops = [&](format::File file, OpIndex& index) {
    return !with_ops_ || files_[file].Scan([&](uint64_t at, std::string_view record) {
      return index.Add(at, record);
    });
  };
  return scan_ops(format::kExecution, executions_) && scan_ops(format::kTraces, traces_) &&
         files_[format::kGraphs].Scan(
             [&](uint64_t, std::string_view record) { return graphs_.Add(record); }) &&
         files_[format::kStackFrames].Scan(
             [&](uint64_t, std::string_view record) { return frames_.Add(record); }) &&
         sources.Scan([&](uint64_t at, std::string_view record) {
           return sources_.Add(at, record, sources.damage().skipped_bytes != 0);
         }) &&
         ScanMetadata() && journal_as_before;
}

State Process::state() const {
  if (live_) return State::kRunning;
  const bool cut_short = !metadata_.ended && (abandoned_ || metadata_.ours());
  return metadata_.recovered || cut_short ? State::kKilled : State::kFinished;
}

pb::CodeLocation Process::LocationOf(format::File file, uint32_t site) const {
  const Site& where = ops(file).sites()[site];
  pb::CodeLocation location;
  if (file == format::kTraces) {
    if (const auto* node = graphs_.Find(where.place, where.name)) location = node->code_location();
  } else if (!location.ParseFromString(where.place)) {
    location.Clear();
  }
  return location;
}

std::vector<frames::Frame> Process::FramesOf(const pb::CodeLocation& location) const {
  std::vector<frames::Frame> stack;
  for (const std::string& id : location.stack_frame_ids()) {
    frames::Frame& frame = stack.emplace_back();
    const auto found = frames_.by_id.find(id);
    if (found == frames_.by_id.end()) {
      frame.function = "(frame missing from the recording)";
      continue;
    }
    const pb::FileLineCol& place = found->second.file_line_col();
    const pb::FrameDetails& details = found->second.details();
    frame = {place.func(),
             "",
             place.line(),
             metadata_.ours() || found->second.has_details() ? details.language() : "python",
             details.module(),
             details.offset(),
             details.marks()};
    if (const auto index = static_cast<size_t>(place.file_index()); index < sources_.files.size()) {
      frame.file = sources_.files[index].path;
    }
    // tfdbg2 wants a file for every frame, so code without one is filed under its library.
    if (frame.language.empty() && frame.line == 0) frame.file.clear();
    // Likewise, code without a symbol is named by its offset.
    if (frame.language.empty() && frame.function.starts_with("0x")) frame.function.clear();
  }
  return stack;
}

std::vector<std::string> Process::SourceLines(size_t file_index) const {
  if (file_index >= sources_.files.size()) return {};
  Cursor cursor(files_[format::kSourceFiles].content());
  const std::string_view record = cursor.Record(sources_.files[file_index].offset).value_or("");
  pb::DebugEvent event;
  if (!event.ParseFromArray(record.data(), static_cast<int>(record.size()))) return {};
  return {event.source_file().lines().begin(), event.source_file().lines().end()};
}

std::vector<std::string> Process::SourceLines(const std::string& path) const {
  const auto found = std::ranges::find(sources_.files, path, &SourceTable::File::path);
  return SourceLines(found - sources_.files.begin());
}

}  // namespace opscope::reader
