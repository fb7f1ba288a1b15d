#include "runtime/engine/session.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "opscope/source/engine.h"
#include "runtime/core/base/threads.h"
#include "runtime/core/format/text.h"
#include "runtime/core/frames/render.h"
#include "runtime/core/frames/rules.h"
#include "runtime/engine/budget.h"
#include "runtime/engine/command_line.h"
#include "runtime/engine/fault_text.h"
#include "runtime/launch/launch.h"
#include "runtime/recording/journal/definitions.h"
#include "runtime/traceback/presenter.h"
#include "runtime/traceback/tracebacks.h"

namespace opscope::engine {
namespace {

constexpr size_t kMaxNotes = 100;
constexpr size_t kMaxTextBytes = size_t{64} << 10;  // Of a metadata value or a note.

// In all; a thousandth of the time that passes is added to it.
constexpr int64_t kFirstWaitForSourcesNs = 250'000'000;

constexpr std::string_view kOpsAreLost = "until it goes on, ops are counted but not recorded";

struct Files {
  ProcessFolder folder;
  std::unique_ptr<journal::Journal> journal;
  uint64_t share_bytes;
};

// The journal is there before a reader can see the file set, which would else pass for a dead one.
absl::StatusOr<Files> CreateFiles(const std::filesystem::path& run, const Claimant& who,
                                  const std::string& first_record, const base::Calibration& clock,
                                  const Config& config, const workers::Ledger& ledger) {
  absl::StatusOr<ProcessFolder> folder = ClaimFolder(run, who, first_record);
  OPSCOPE_TRY(folder.status());
  journal::Checkpoint first = {.clock = clock, .replacing = format::kMetadata + 1};
  first.sizes[format::kMetadata] = first_record.size();
  absl::StatusOr<std::unique_ptr<journal::Journal>> journal =
      journal::Journal::Create(folder->path, first, Budget(config, folder->is_worker).definitions);
  const absl::Status status = journal.ok() ? Publish(*folder) : journal.status();
  if (status.ok()) {
    const uint64_t share =
        folder->is_worker ? ledger.Tidy(folder->path).value_or(UINT64_MAX) : UINT64_MAX;
    return Files{*std::move(folder), *std::move(journal), share};
  }
  if (journal.ok()) (*journal)->Remove();
  folder->files.Remove();
  return status;
}

void Warn(const std::string& message) { internal::Warn(format::Printable(message)); }

}  // namespace

Session::Session(Config config, launch::Membership membership, uint32_t epoch, bool forked)
    : config_(std::move(config)),
      membership_(std::move(membership)),
      epoch_(epoch),
      forked_(forked),
      pid_(getpid()),
      parent_pid_(getppid()),
      breakpoints_(config_.breaks.any() ? std::make_unique<Breakpoints>(config_.breaks) : nullptr) {
}

Claimant Session::Introduce(std::string& first_record) const {
  // Read this late because a script may set its own rank.
  const launch::Rank rank = launch::RankFromEnvironment();
  const writer::Process process = {.run = membership_.run,
                                   .host = journal::HostName(),
                                   .pid = pid_,
                                   .parent_pid = parent_pid_,
                                   .rank = rank.rank,
                                   .job_size = rank.job_size,
                                   .command = CommandLine(config_.sources),
                                   .mode = config_.mode,
                                   .ops = config_.ops,
                                   .dtypes = config_.dtypes,
                                   .keep = config_.keep,
                                   .max_size = config_.max_size,
                                   .sources = config_.sources,
                                   .watch = config_.watch};
  format::AppendRecord(writer::StartEvent(clock_.first_wall_ns, process), first_record);
  return {.pid = pid_,
          .rank = rank.rank,
          .descends = forked_ || membership_.inherited,
          .forked = forked_,
          .named = !config_.run.empty()};
}

absl::Status Session::Create() {
  if (!forked_) launch::Settle(config_.dir, membership_);
  std::string first_record;
  const Claimant who = Introduce(first_record);
  const std::filesystem::path run = config_.dir / membership_.run;
  ledger_.emplace(run, who.rank.value_or(0), Budget::OfAllWorkers(config_));
  absl::StatusOr<Files> files =
      base::UnlessStalled(run, [=, clock = clock_, config = config_, ledger = *ledger_] {
        return CreateFiles(run, who, first_record, clock, config, ledger);
      });
  OPSCOPE_TRY(files.status());
  folder_ = files->folder.path;
  journal_ = std::move(files->journal);
  is_worker_ = files->folder.is_worker;
  budget_ = Budget(config_, is_worker_);
  share_bytes_ = files->share_bytes;

  std::string definitions;
  journal::AppendDefinition(journal::Settings{journal::HostName(), config_.mode, budget_.sources},
                            definitions);
  for (const frames::Rule& rule : traceback::AddedRules()) {
    definer_.AddEvent(format::kMetadata, writer::FrameRuleEvent(rule.pattern, rule.keep));
  }
  OPSCOPE_TRY(journal_->AppendDefinitions(definitions + definer_.Take()));

  values_ = std::make_unique<ValueStore>(folder_, budget_.values);
  writer_ = std::make_unique<writer::WriterThread>(
      *journal_, std::move(files->folder.files),
      writer::WriterThread::Limits{config_.keep, budget_.file_set, FileSetBytes()},
      static_cast<Client&>(*this));
  origin_values_ = std::make_unique<OriginValues>(folder_, budget_.origin_values, *writer_);
  OPSCOPE_TRY(writer_->Start(shared_from_this()));
  if (!journal_->durability().ok()) {
    Warn(absl::StrCat("if this process is killed, its last ops will be lost: ",
                      journal_->durability().message()));
  }
  return absl::OkStatus();
}

void Session::SettleRun() {
  const base::Lock lock(mutex_);
  if (state_ == State::kPlanned && !forked_) launch::Settle(config_.dir, membership_);
}

bool Session::Open() {
  if (state_ != State::kPlanned) return state_ == State::kOpen;
  const base::Lock lock(mutex_);
  if (state_ == State::kPlanned) {
    const absl::Status status = Create();
    if (!status.ok()) {
      Warn(absl::StrCat("not recording: ", status.message()));
      if (journal_ != nullptr) journal_->Remove();
      failed_ = true;
    }
    state_ = status.ok() ? State::kOpen : State::kClosed;
    if (status.ok()) traceback::WatchExit();
  }
  return state_ == State::kOpen;
}

void Session::Fail(const absl::Status& cause) {
  if (failed_.exchange(true)) return;
  journal_->SetLossCause(std::string(cause.message()));
  if (absl::IsDeadlineExceeded(cause) && stall_reported_) return;
  Warn(absl::StrCat("recording has stopped, and the program runs on: ", cause.message()));
}

void Session::ReportStall(std::string_view consequence) {
  if (failed() || stall_reported_.exchange(true)) return;
  const std::string cause(base::StallError(folder_).message());
  journal_->SetLossCause(cause);
  Warn(cause + "; " + std::string(consequence));
}

Lane* Session::AcquireLane() {
  const base::Lock lock(mutex_);
  if (!free_lanes_.empty()) {
    Lane* lane = free_lanes_.back();
    free_lanes_.pop_back();
    return lane;
  }
  if (!lanes_.empty() && lanes_.back()->shared) return lanes_.back().get();
  if (failed() || state_ != State::kOpen) return nullptr;
  const absl::StatusOr<journal::Ring*> ring = journal_->AddRing(budget_.ring_bytes);
  if (!ring.ok()) {
    Fail(ring.status());
    return nullptr;
  }
  free_lanes_.reserve(budget_.rings);  // So that a thread's end cannot fail.
  const bool last = lanes_.size() + 1 == budget_.rings;
  return lanes_.emplace_back(new Lane{journal::RingWriter(**ring), last}).get();
}

void Session::ReleaseLane(Lane* lane) {
  if (state_ == State::kAbandoned || lane->shared) return;
  const base::Lock lock(mutex_);
  free_lanes_.push_back(lane);
}

__attribute__((noinline)) bool Session::MakeRoom(Lane& lane, size_t bytes) {
  if (lane.ring.used()) writer_->Wake();
  if (writer_->Await([&] { return lane.ring.Advance(bytes); })) return true;
  if (state_ == State::kOpen) ReportStall(kOpsAreLost);
  return false;
}

void Session::WriteDefinitions() {
  const std::string definitions = definer_.Take();
  if (failed()) return;
  const absl::Status status = journal_->AppendDefinitions(definitions);
  if (!status.ok()) Fail(status);
}

__attribute__((noinline)) void Session::WithDefiner(absl::FunctionRef<void(Definer&)> use) {
  const base::Lock lock(mutex_);
  if (state_ > State::kOpen) return;
  use(definer_);
  if (state_ == State::kOpen) WriteDefinitions();
}

__attribute__((noinline)) void Session::AddLimit(std::string_view whole,
                                                 std::string (*event)(std::string_view)) {
  const std::string_view text = whole.substr(0, kMaxTextBytes);
  WithDefiner([&](Definer& definer) {
    if (notes_.size() >= kMaxNotes || notes_.contains(text)) return;
    notes_.emplace(text);
    definer.AddEvent(format::kMetadata, event(text));
  });
}

void Session::AddRule(std::string_view pattern, bool keep) {
  WithDefiner([&](Definer& definer) {
    if (state_ == State::kOpen)
      definer.AddEvent(format::kMetadata, writer::FrameRuleEvent(pattern, keep));
  });
}

// A key that is set at every step must not fill the recording: past a budget, only its last value
// is written, at the end.
void Session::SetMetadata(std::string_view key, const internal::MetadataValue& given) {
  internal::MetadataValue value = given;
  value.text = value.text.view().substr(0, kMaxTextBytes);
  key = key.substr(0, kMaxNameBytes);
  std::string event = writer::MetadataEvent(key, value);
  bool refused = false;
  WithDefiner([&](Definer& definer) {
    const bool within_budget = metadata_bytes_ < budget_.metadata;
    const auto known = metadata_.find(key);
    refused = known == metadata_.end() && !within_budget && metadata_.size() >= kMaxNotes;
    if (refused || (known != metadata_.end() && known->second.event == event)) return;
    if (within_budget) {
      metadata_bytes_ += event.size() + format::kRecordHeaderBytes + format::kRecordFooterBytes;
      definer.AddEvent(format::kMetadata, event);
    }
    metadata_[std::string(key)] = {std::move(event), within_budget};
  });
  if (refused) Note("Some metadata keys were left out, to stay under OPSCOPE_MAX_SIZE.");
}

void Session::WriteDeferredMetadata() {
  WithDefiner([&](Definer& definer) {
    for (auto& [key, entry] : metadata_) {
      if (!std::exchange(entry.written, true)) definer.AddEvent(format::kMetadata, entry.event);
    }
  });
}

std::optional<format::StoredValues> Session::StoreValues(const internal::View& view,
                                                         uint64_t spared) {
  const absl::StatusOr<format::StoredValues> stored = values_->Store(view, spared);
  if (stored.ok()) return *stored;
  if (absl::IsOutOfRange(stored.status())) {
    Note("The values of tensors too large for OPSCOPE_MAX_SIZE were left out.");
  } else {
    Fail(stored.status());
  }
  return std::nullopt;
}

__attribute__((noinline)) void Session::AnnounceFault(const judge::Origin& origin,
                                                      const judge::Value& symptom,
                                                      const internal::Name* label) {
  Announce(FaultText(origin, symptom, label), origin.site.first);
  Flush();  // The host may well abort next.
}

void Session::AnnounceOmen(judge::Omen omen, const judge::Op& op) {
  omen_ops_[static_cast<size_t>(omen)] = op.id;
  WithDefiner([&](Definer& definer) {
    definer.AddEvent(format::kMetadata, writer::WarningEvent(omen, op.id));
  });
  Announce(absl::StrCat("warning: ", WordsFor(omen), ", in ", op.site.second->text), op.site.first);
}

void Session::Announce(const std::string& what, const internal::Stack* stack) {
  writer_->WithStack(Define(stack), [this, what](const std::vector<frames::Frame>& frames) {
    const std::optional<frames::Frame> line = traceback::Presenter::Get().PlaceIn(frames);
    Warn(absl::StrCat(what, line ? ", " + frames::Location(*line) : "",
                      ". For the full story: opscope why ",
                      (config_.dir / membership_.run).string()));
  });
}

void Session::BeginEpisode() {
  if (state_ != State::kOpen) return;
  WriteFindings();
  judge_.BeginEpisode();
  episode_has_fault_ = false;
}

std::string Session::FolderToAsk(bool only_after_fault) const {
  const bool worth_it = state_ == State::kOpen &&
                        (episode_has_fault_ || (!only_after_fault && origin_values_->has_births()));
  return worth_it ? folder_.string() : "";
}

void Session::Flush() {
  if (state_ == State::kOpen && !writer_->Flush()) ReportStall(kOpsAreLost);
}

void Session::Close() {
  // With a lock of ours held by the code that a signal interrupted, the journal has to do.
  if (!base::Mutex::AnyHeldByThisThread()) {
    WriteDeferredMetadata();
    {
      const base::Lock lock(mutex_);
      if (state_.exchange(State::kClosed) != State::kOpen) return;
    }
    const bool finished = writer_->Finish();
    if (breakpoints_ != nullptr) breakpoints_->Close();
    if (finished && !failed()) journal_->CloseFiles();
    if (finished && !is_worker_) ledger_->Tidy().IgnoreError();
    if (finished) return;
    ReportStall("complete the recording with: opscope recover " + folder_.string());
    journal_->control().exited = 1;
    if (writer_->ended()) journal_->Unlock();
  } else if (state_ == State::kOpen) {
    journal_->control().exited = 1;
  }
}

std::string Session::FolderForFailure(bool crashed) {
  if (state_ == State::kOpen || (!crashed && Open())) return folder_.string();
  if (state_ != State::kPlanned) return {};
  std::string first_record;
  const Claimant who = Introduce(first_record);
  for (const frames::Rule& rule : traceback::AddedRules()) {
    format::AppendRecord(writer::FrameRuleEvent(rule.pattern, rule.keep), first_record);
  }
  // There is no journal, so this is already what recovery would leave.
  format::AppendRecord(writer::RunEndEvent(base::NowNs(CLOCK_REALTIME), true), first_record);
  absl::StatusOr<ProcessFolder> folder =
      ClaimFolder(config_.dir / membership_.run, who, first_record);
  return folder.ok() && Publish(*folder).ok() ? folder->path.string() : "";
}

void Session::Abandon() {
  if (state_.exchange(State::kAbandoned) != State::kOpen) return;
  failed_ = true;
  journal_->CloseFiles();
  writer_->CloseFiles();
  values_->CloseFiles();
  if (breakpoints_ != nullptr) breakpoints_->CloseFiles();
}

// A running worker's share is for its ring too.
uint64_t Session::FileSetBytes() const {
  return std::min(std::max(share_bytes_, kMinMaxSize) / 2, budget_.file_set);
}

uint64_t Session::Upkeep() {
  const absl::StatusOr<uint64_t> share = ledger_->Tidy();
  if (is_worker_ && share.ok()) share_bytes_ = *share;
  return FileSetBytes();
}

__attribute__((noinline)) void Session::SecureSources() {
  bool new_files = false;
  WithDefiner([&](Definer& definer) { new_files = definer.TakeNewFiles(); });
  if (!new_files || !config_.sources || failed()) return;
  const int64_t start = base::NowNs(CLOCK_REALTIME);
  const int64_t allowed = kFirstWaitForSourcesNs + (start - clock_.first_wall_ns) / 1000;
  writer_->FlushWithin(
      std::chrono::nanoseconds(std::min(allowed - ns_waited_for_sources_, kFirstWaitForSourcesNs)));
  ns_waited_for_sources_ += base::NowNs(CLOCK_REALTIME) - start;
}

__attribute__((noinline)) void Session::NoteNonFinite(bool is_fault) {
  if (!is_worker_ || (has_non_finite_.exchange(true) && !is_fault)) return;
  workers::Mark(folder_, is_fault ? workers::Worth::kFault : workers::Worth::kNonFinite);
}

void Session::AddExit(std::string_view exit) {
  WithDefiner(
      [&](Definer& definer) { definer.AddEvent(format::kMetadata, writer::ExitEvent(exit)); });
}

void Session::WriteFindings() {
  bool has_fault = false;
  WithDefiner([&](Definer& definer) {
    for (const judge::Finding& finding : judge_.TakeFindings()) {
      if (IsFault(finding.fate)) episode_has_fault_ = true;
      has_fault |= IsFault(finding.fate) && finding.proviso == judge::Proviso::kNone;
      definer.AddEvent(format::kMetadata, writer::FindingEvent(finding));
    }
  });
  if (has_fault) NoteNonFinite(/*is_fault=*/true);
}

std::vector<writer::Pin> Session::Pins() {
  std::vector<writer::Pin> pins;
  if (const uint64_t op = breakpoints_ != nullptr ? breakpoints_->last_stop() : 0)
    pins.push_back({op});
  for (const uint64_t op : omen_ops_) {
    if (op != 0) pins.push_back({op});
  }
  for (const judge::Suspect& suspect : judge_.Suspects()) {
    pins.push_back({suspect.op, suspect.origin_stack != nullptr ? suspect.origin_stack->id : 0});
  }
  return pins;
}

}  // namespace opscope::engine
