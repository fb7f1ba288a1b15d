// The folder journal/: what a process has recorded, from the moment a call returns until it is in
// the file set. It holds `control`, `definitions` and a `ring-N` for each recording thread.
#pragma once

#include <array>
#include <atomic>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/sync.h"
#include "runtime/format/file_set.h"
#include "runtime/journal/ring.h"

namespace opscope::journal {

// A state of the file set that agrees with the rings' `transcribed` positions. Whatever lies past
// these sizes is written again after a kill, so each op is there exactly once.
struct Checkpoint {
  std::array<uint64_t, format::kFileCount> sizes;
  std::array<uint64_t, format::kFileCount> ordinals;  // Of each file's next record.
  uint64_t definition_bytes;                          // Whose events are in the file set.
  uint64_t frame_count;
  uint64_t losses_reported;
  base::Calibration clock;
  uint32_t replacing;  // 1 + the file whose replacement is complete but may not be in place yet.
  uint32_t ended;
};

struct Control {
  uint64_t magic;
  uint32_t version;
  uint32_t locked;                   // Whether the file system let us lock `definitions`.
  std::atomic<uint64_t> generation;  // Its lowest bit selects the checkpoint in force.
  std::array<Checkpoint, 2> checkpoints;
  std::atomic<int64_t> heartbeat_ns;
  std::atomic<uint64_t> exited;  // The recording ended in good order, but left its journal.
  std::array<char, 64> host;
  std::array<char, 512> loss_cause;
  alignas(64) std::atomic<uint64_t> ops_dropped;
};
static_assert(sizeof(Checkpoint) == 184 && sizeof(Control) == 1088);

std::string HostName();

class Journal {
 public:
  enum class State : uint8_t { kAbsent, kLive, kAbandoned };
  enum class Access : uint8_t { kCopy, kTakeOver };

  // `folder` is the process's folder.
  static State StateOf(const std::filesystem::path& folder);
  static absl::StatusOr<std::unique_ptr<Journal>> Create(const std::filesystem::path& folder,
                                                         const Checkpoint& first);
  // An abandoned journal. Changes to a copy do not reach the disk.
  static absl::StatusOr<std::unique_ptr<Journal>> Load(const std::filesystem::path& folder,
                                                       Access access);

  // For any thread.
  Control& control() const { return *reinterpret_cast<Control*>(control_.data()); }
  // Why records will not survive a kill, or OK.
  const absl::Status& durability() const { return durability_; }
  absl::StatusOr<Ring*> AddRing(size_t capacity);
  absl::Status AppendDefinitions(std::string_view bytes);
  uint64_t definition_bytes() const { return definition_bytes_; }
  void SetLossCause(std::string_view cause);
  std::string LossCause();
  // In a forked child, which must not keep the parent's journal looking alive.
  void CloseFiles() { definitions_.Close(); }

  // For the writer.
  const Checkpoint& checkpoint() const { return control().checkpoints[control().generation & 1]; }
  std::vector<RingReader> ReadRings();
  // Those not yet taken. Call it after ReadRings(), and it has all that those records use.
  std::string TakeDefinitions();
  // Makes `next` and the readers' positions current in one step, and frees the space behind them.
  void Commit(const Checkpoint& next, std::span<const RingReader> readers);
  void Heartbeat();
  void Remove();

 private:
  explicit Journal(const std::filesystem::path& folder) : path_(folder / "journal") {}

  absl::StatusOr<base::Mapping> CreateMapped(const std::string& name, size_t size);

  const std::filesystem::path path_;
  base::Mapping control_;
  absl::Status durability_;
  std::atomic<uint64_t> definition_bytes_ = 0;

  base::Mutex mutex_;
  base::File definitions_;
  std::string untaken_;
  std::vector<std::unique_ptr<Ring>> rings_;
};

}  // namespace opscope::journal
