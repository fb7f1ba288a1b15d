#include "reader/store/recording.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "reader/store/protobuf_log.h"

namespace opscope::reader {

absl::StatusOr<Recording> Recording::Open(const std::filesystem::path& dir) {
  SilenceProtobuf();
  absl::StatusOr<std::filesystem::path> run = FindRun(dir);
  if (!run.ok()) return run.status();
  Recording recording(*std::move(run));
  if (absl::Status status = recording.Update(); !status.ok()) return status;

  const auto readable = [](const std::unique_ptr<Process>& process) {
    return process->metadata().has_header || process->state() == State::kRunning ||
           process->ops(format::kExecution).recorded() + process->ops(format::kTraces).recorded() >
               0;
  };
  if (std::ranges::any_of(recording.processes_, readable)) return recording;
  const RecordFile& metadata = recording.processes_.front()->file(format::kMetadata);
  const int error = metadata.damage().error;
  return absl::DataLossError(absl::StrCat(
      "cannot read ", metadata.content().path.string(), ": ",
      error != 0 ? std::generic_category().message(error) : "it holds no intact record"));
}

absl::Status Recording::Update() {
  std::map<std::filesystem::path, std::unique_ptr<Process>*> known;
  for (auto& process : processes_) known[process->set().PathOf(format::kMetadata)] = &process;

  const std::vector<FileSet> sets = FileSetsOf(folder_);
  if (sets.empty()) return absl::NotFoundError(absl::StrCat(folder_.string(), " has gone"));
  std::vector<std::unique_ptr<Process>> current(sets.size());
  for (size_t i = 0; i < sets.size(); ++i) {
    const auto found = known.find(sets[i].PathOf(format::kMetadata));
    if (found != known.end() && (*found->second)->Update()) continue;
    absl::StatusOr<std::unique_ptr<Process>> opened = Process::Open(sets[i]);
    if (!opened.ok()) return opened.status();
    current[i] = *std::move(opened);
  }
  for (size_t i = 0; i < sets.size(); ++i) {
    if (!current[i]) current[i] = std::move(*known.at(sets[i].PathOf(format::kMetadata)));
  }
  processes_ = std::move(current);
  return absl::OkStatus();
}

State Recording::state() const {
  std::set<std::tuple<std::string_view, int64_t, int>> finished;
  for (const auto& process : processes_) {
    const pb::Process& about = process->metadata().process();
    if (process->state() == State::kFinished)
      finished.emplace(about.host(), about.pid(), about.rank());
  }
  State state = State::kFinished;
  for (const auto& process : processes_) {
    // Pools end their workers with a signal, and forked children leave by _exit().
    const pb::Process& about = process->metadata().process();
    const bool dismissed = process->state() == State::kKilled && about.parent_pid() != 0 &&
                           finished.contains({about.host(), about.parent_pid(), about.rank()});
    if (!dismissed) state = std::max(state, process->state());
  }
  return state;
}

}  // namespace opscope::reader
