#include "runtime/journal/journal.h"

#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cerrno>

#include "absl/strings/str_cat.h"

namespace opscope::journal {
namespace {

using base::File;

constexpr uint64_t kMagic = 0x4A45504F4353504F;  // "OPSCOPEJ"
constexpr size_t kMaxMappedBytes = size_t{64} << 20;
// Where locks cannot tell, a journal is alive until it has been silent for this long.
constexpr int64_t kSilenceNs = 60'000'000'000;

template <size_t kSize>
std::string TextOf(const std::array<char, kSize>& field) {
  return {field.data(), strnlen(field.data(), kSize)};
}

absl::StatusOr<base::Mapping> LoadMapped(const std::filesystem::path& path,
                                         Journal::Access access) {
  const bool copy = access == Journal::Access::kCopy;
  absl::StatusOr<File> file = File::Open(path, copy ? File::Mode::kRead : File::Mode::kWrite);
  OPSCOPE_TRY(file.status());
  const absl::StatusOr<uint64_t> size = file->Size();
  OPSCOPE_TRY(size.status());
  if (*size == 0) return base::Mapping();
  if (*size > kMaxMappedBytes) return absl::DataLossError(path.string() + " is too large");
  if (!copy) return file->AllocateAndMap(*size);
  absl::StatusOr<base::Mapping> memory = base::Mapping::Anonymous(*size);
  OPSCOPE_TRY(memory.status());
  OPSCOPE_TRY(file->Read(0, {memory->data(), memory->size()}).status());
  return memory;
}

}  // namespace

std::string HostName() {
  std::array<char, 64> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

Journal::State Journal::StateOf(const std::filesystem::path& folder) {
  const Journal journal(folder);
  absl::StatusOr<File> lock = File::Open(journal.path_ / "definitions", File::Mode::kRead);
  const absl::StatusOr<bool> held = lock.ok() ? lock->IsLockedElsewhere() : false;
  if (held.value_or(false)) return State::kLive;

  const absl::StatusOr<base::Mapping> copy = LoadMapped(journal.path_ / "control", Access::kCopy);
  if (!copy.ok() || copy->size() < sizeof(Control)) return State::kAbsent;
  const auto& control = *reinterpret_cast<const Control*>(copy->data());
  if (control.magic == 0) return State::kAbsent;
  // Locks on a network file system may not reach other machines.
  const bool lock_tells = held.ok() && control.locked != 0 && TextOf(control.host) == HostName();
  const bool beating =
      control.exited == 0 && control.heartbeat_ns > base::NowNs(CLOCK_REALTIME) - kSilenceNs;
  return !lock_tells && beating ? State::kLive : State::kAbandoned;
}

absl::StatusOr<std::unique_ptr<Journal>> Journal::Create(const std::filesystem::path& folder,
                                                         const Checkpoint& first) {
  std::unique_ptr<Journal> journal(new Journal(folder));
  if (mkdir(journal->path_.c_str(), 0777) != 0) {
    return base::FileError(errno, "create", journal->path_);
  }
  absl::StatusOr<File> definitions =
      File::Open(journal->path_ / "definitions", File::Mode::kCreate);
  OPSCOPE_TRY(definitions.status());
  journal->definitions_ = *std::move(definitions);
  const bool locked = journal->definitions_.Lock().ok();
  absl::StatusOr<base::Mapping> mapping = journal->CreateMapped("control", sizeof(Control));
  if (absl::IsUnimplemented(mapping.status())) {
    journal->durability_ = mapping.status();
    mapping = journal->CreateMapped("control", sizeof(Control));
  }
  OPSCOPE_TRY(mapping.status());
  journal->control_ = *std::move(mapping);

  Control& control = journal->control();
  control.version = format::kFormatVersion;
  control.locked = locked ? 1 : 0;
  control.checkpoints[0] = first;
  control.heartbeat_ns = base::NowNs(CLOCK_REALTIME);
  HostName().copy(control.host.data(), control.host.size());
  std::atomic_signal_fence(std::memory_order_release);
  control.magic = kMagic;
  return journal;
}

absl::StatusOr<std::unique_ptr<Journal>> Journal::Load(const std::filesystem::path& folder,
                                                       Access access) {
  std::unique_ptr<Journal> journal(new Journal(folder));
  const std::filesystem::path& path = journal->path_;
  if (access == Access::kTakeOver) {
    absl::StatusOr<File> lock = File::Open(path / "definitions", File::Mode::kWrite);
    OPSCOPE_TRY(lock.status());
    if (absl::IsAlreadyExists(lock->Lock())) {
      return absl::FailedPreconditionError(path.string() + " is in use by another process");
    }
    journal->definitions_ = *std::move(lock);
  }
  absl::StatusOr<base::Mapping> control = LoadMapped(path / "control", access);
  OPSCOPE_TRY(control.status());
  journal->control_ = *std::move(control);
  if (journal->control_.size() < sizeof(Control) || journal->control().magic != kMagic) {
    return absl::DataLossError((path / "control").string() + " is damaged");
  }
  if (const uint32_t version = journal->control().version; version > format::kFormatVersion) {
    return absl::FailedPreconditionError(absl::StrCat(path.string(), " has format version ",
                                                      version, ", which needs a newer opscope"));
  }
  absl::StatusOr<std::string> definitions = File::ReadWhole(path / "definitions");
  OPSCOPE_TRY(definitions.status());
  journal->untaken_ = *std::move(definitions);

  for (int index = 0;; ++index) {
    absl::StatusOr<base::Mapping> ring = LoadMapped(path / absl::StrCat("ring-", index), access);
    if (absl::IsNotFound(ring.status())) return journal;
    OPSCOPE_TRY(ring.status());
    // Any other size is that of a ring that was never finished, and so never used.
    if (ring->size() > 2 * sizeof(RingHeader) &&
        std::has_single_bit(ring->size() - sizeof(RingHeader))) {
      journal->rings_.push_back(std::make_unique<Ring>(*std::move(ring)));
    }
  }
}

absl::StatusOr<base::Mapping> Journal::CreateMapped(const std::string& name, size_t size) {
  if (!durability_.ok()) return base::Mapping::Anonymous(size);
  absl::StatusOr<File> file = File::Open(path_ / name, File::Mode::kCreate);
  OPSCOPE_TRY(file.status());
  absl::StatusOr<base::Mapping> mapping = file->AllocateAndMap(size);
  if (!mapping.ok()) unlink(file->path().c_str());
  return mapping;
}

absl::StatusOr<Ring*> Journal::AddRing(size_t capacity) {
  const base::Lock lock(mutex_);
  absl::StatusOr<base::Mapping> mapping =
      CreateMapped(absl::StrCat("ring-", rings_.size()), sizeof(RingHeader) + capacity);
  OPSCOPE_TRY(mapping.status());
  return rings_.emplace_back(std::make_unique<Ring>(*std::move(mapping))).get();
}

absl::Status Journal::AppendDefinitions(std::string_view bytes) {
  const base::Lock lock(mutex_);
  OPSCOPE_TRY(definitions_.Write(definition_bytes_, bytes));
  untaken_ += bytes;
  definition_bytes_ += bytes.size();
  return absl::OkStatus();
}

void Journal::SetLossCause(std::string_view cause) {
  const base::Lock lock(mutex_);
  auto& field = control().loss_cause;
  field.fill('\0');
  cause.copy(field.data(), field.size());
}

std::string Journal::LossCause() {
  const base::Lock lock(mutex_);
  return TextOf(control().loss_cause);
}

std::vector<RingReader> Journal::ReadRings() {
  const base::Lock lock(mutex_);
  std::vector<RingReader> readers;
  readers.reserve(rings_.size());
  for (const std::unique_ptr<Ring>& ring : rings_) {
    readers.emplace_back(*ring, ring->header().transcribed[control().generation & 1]);
  }
  return readers;
}

std::string Journal::TakeDefinitions() {
  const base::Lock lock(mutex_);
  return std::exchange(untaken_, {});
}

void Journal::Commit(const Checkpoint& next, std::span<const RingReader> readers) {
  const uint64_t generation = control().generation + 1;
  control().checkpoints[generation & 1] = next;
  for (const RingReader& reader : readers) {
    reader.ring().header().transcribed[generation & 1] = reader.position();
  }
  control().generation.store(generation, std::memory_order_release);
  for (const RingReader& reader : readers) {
    reader.ring().header().released.store(reader.position(), std::memory_order_release);
  }
}

void Journal::Heartbeat() {
  control().heartbeat_ns = base::NowNs(CLOCK_REALTIME);
  const base::Lock lock(mutex_);
  if (control().locked != 0) definitions_.Lock().IgnoreError();
}

void Journal::Remove() {
  const base::Lock lock(mutex_);
  std::error_code ignored;
  // Without its control file, the rest is no journal.
  std::filesystem::remove(path_ / "control", ignored);
  // An open file would keep the folder from going on NFS.
  definitions_.Close();
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace opscope::journal
