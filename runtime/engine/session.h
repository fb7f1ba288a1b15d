// One recording by one process: its folder, journal and writer.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "runtime/engine/breakpoints.h"
#include "runtime/engine/budget.h"
#include "runtime/engine/config.h"
#include "runtime/engine/definer.h"
#include "runtime/engine/origin_values.h"
#include "runtime/engine/run_folder.h"
#include "runtime/engine/value_store.h"
#include "runtime/engine/watch.h"
#include "runtime/judge/judge.h"
#include "runtime/judge/omens.h"
#include "runtime/launch/launch.h"
#include "runtime/recording/journal/journal.h"
#include "runtime/recording/workers.h"
#include "runtime/recording/writer/events.h"
#include "runtime/recording/writer/writer_thread.h"

namespace opscope::engine {

// A ring, lent to one thread. When the size cap allows no more rings, threads share one.
struct Lane {
  journal::RingWriter ring;
  bool shared;
  base::Mutex mutex;  // Only if shared.
};

// Thread-safe. Its own failure is reported once; after that, ops are only counted.
class Session final : public std::enable_shared_from_this<Session>, writer::WriterThread::Client {
 public:
  // Touches no file yet.
  Session(Config config, launch::Membership membership, uint32_t epoch, bool forked);

  const Config& config() const { return config_; }
  const launch::Membership& membership() const { return membership_; }
  void SettleRun();                          // Before a worker joins it.
  uint32_t epoch() const { return epoch_; }  // Different for each session of the process.
  judge::Judge& judge() { return judge_; }
  Watch& watch() { return watch_; }
  Breakpoints* breakpoints() const { return breakpoints_.get(); }  // Null if there are none.
  const base::Calibration& clock() const { return clock_; }
  std::atomic<int64_t> step = 0;

  // Makes the folder and starts the writer, at the first call. False if there is no recording.
  bool Open();
  bool failed() const { return failed_.load(std::memory_order_relaxed); }

  // The rest needs a successful Open().
  const std::filesystem::path& folder() const { return folder_; }
  uint32_t NewThreadNumber() { return ++thread_count_; }
  Lane* AcquireLane();  // Null after a failure.
  void ReleaseLane(Lane* lane);
  // Waits until the lane has room. False if the writer has failed or stalled.
  bool MakeRoom(Lane& lane, size_t bytes);
  void CountDropped() { journal_->control().ops_dropped.fetch_add(1, std::memory_order_relaxed); }

  template <typename T>
  bool Defines(const T* thing) const {
    return thing == nullptr || thing->defined_in.load(std::memory_order_relaxed) == epoch_;
  }

  // For what a recording can do without, and which must leave the stacks their room.
  template <typename T>
  bool Affords(const T* thing) const {
    return Defines(thing) || journal_->control().definition_bytes < budget_.definitions / 4;
  }

  // After an op with a new stack. Only this process may read its source files, so it waits a little
  // for the writer to have done so.
  void SecureSources();
  void NoteNonFinite(bool is_fault);
  void WriteFindings();
  void AddExit(std::string_view exit);

  // The id under which the journal has `thing`; 0 for null.
  template <typename T>
  uint32_t Define(const T* thing) {
    if (thing == nullptr) return 0;
    // Pairs with the release below: the definition is in the journal before our record is.
    if (__builtin_expect(thing->defined_in.load(std::memory_order_acquire) != epoch_, 0)) {
      WithDefiner([&](Definer& definer) { definer.Add(*thing); });
      thing->defined_in.store(epoch_, std::memory_order_release);
    }
    return thing->id;
  }

  std::optional<format::StoredValues> StoreValues(const internal::View& view, uint64_t spared);
  judge::Omens& omens() { return omens_; }
  void AnnounceOmen(judge::Omen omen, const judge::Op& op);
  OriginValues& origin_values() { return *origin_values_; }
  void AnnounceFault(const judge::Origin& origin, const judge::Value& symptom,
                     const internal::Name* label);
  void SetMetadata(std::string_view key, const internal::MetadataValue& given);
  void Fail(const absl::Status& cause);

  // These work at any time.
  void Note(std::string_view text) { AddLimit(text, writer::NoteEvent); }
  void NoteUnseen(std::string_view text) { AddLimit(text, writer::UnseenEvent); }
  void AddRule(std::string_view pattern, bool keep);
  void Flush();
  // See internal::Control.
  void BeginEpisode();
  std::string FolderToAsk(bool only_after_fault) const;
  void Close();
  // See traceback::Recording.
  std::string FolderForFailure(bool crashed);
  // In a forked child, where the locks may be held for ever and the files are the parent's.
  void Abandon();

 private:
  enum class State : uint8_t { kPlanned, kOpen, kClosed, kAbandoned };

  std::vector<writer::Pin> Pins() override;
  uint64_t Upkeep() override;
  void OnFailure(const absl::Status& cause) override { Fail(cause); }

  absl::Status Create();
  Claimant Introduce(std::string& first_record) const;
  void WithDefiner(absl::FunctionRef<void(Definer&)> use);
  void AddLimit(std::string_view whole, std::string (*event)(std::string_view));
  uint64_t FileSetBytes() const;
  void WriteDefinitions();
  void WriteDeferredMetadata();
  // Says `what`, and where, once the writer has resolved the stack.
  void Announce(const std::string& what, const internal::Stack* stack);
  void ReportStall(std::string_view consequence);

  const Config config_;
  launch::Membership membership_;  // Final once the state is no longer kPlanned.
  const uint32_t epoch_;
  const bool forked_;
  const int64_t pid_;
  const int64_t parent_pid_;
  const base::Calibration clock_ = base::Calibration::Begin();
  std::atomic<State> state_ = State::kPlanned;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> stall_reported_ = false;
  std::atomic<bool> has_non_finite_ = false;
  std::atomic<int64_t> ns_waited_for_sources_ = 0;
  std::atomic<uint32_t> thread_count_ = 0;
  std::atomic<bool> episode_has_fault_ = false;
  judge::Judge judge_;
  judge::Omens omens_;
  Watch watch_;
  std::array<std::atomic<uint64_t>, 4> omen_ops_{};  // By kind.
  const std::unique_ptr<Breakpoints> breakpoints_;

  // Set once, before the state becomes kOpen.
  std::filesystem::path folder_;
  bool is_worker_ = false;
  Budget budget_{config_, false};
  std::optional<workers::Ledger> ledger_;
  uint64_t share_bytes_ = UINT64_MAX;  // Of a worker. Later, the writer's thread alone.
  std::unique_ptr<journal::Journal> journal_;
  std::unique_ptr<writer::WriterThread> writer_;
  std::unique_ptr<ValueStore> values_;
  std::unique_ptr<OriginValues> origin_values_;

  base::Mutex mutex_;
  Definer definer_{config_.sources};
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::vector<Lane*> free_lanes_;
  std::set<std::string, std::less<>> notes_;
  struct Metadata {
    std::string event;
    bool written;
  };
  std::map<std::string, Metadata, std::less<>> metadata_;
  uint64_t metadata_bytes_ = 0;
};

}  // namespace opscope::engine
