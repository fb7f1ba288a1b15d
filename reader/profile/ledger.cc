#include "reader/profile/ledger.h"

#include <map>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "reader/profile/regions.h"
#include "reader/store/progress.h"
#include "reader/store/protobuf_log.h"
#include "reader/store/timeline.h"
#include "reader/words.h"
#include "runtime/core/op_traits.h"
#include "runtime/recording/writer/replay.h"
#include "runtime/recording/writer/totals.h"

namespace opscope::profile {
namespace {

using reader::Process;

reader::Metadata ReadMetadata(reader::Content content) {
  reader::Metadata metadata;
  reader::RecordFile(std::move(content)).Scan([&](uint64_t, std::string_view record) {
    return metadata.Add(record);
  });
  return metadata;
}

// Empty if there are none, or they are damaged or do not meet the need.
pb::Totals ReadTotals(const reader::FileSet& set, Needs needs) {
  pb::Totals totals;
  if (set.prefix != format::kPrefix) return totals;
  const reader::Content content = {writer::TotalsPathOf(set.folder)};
  reader::Cursor cursor(content);
  const std::string_view record = cursor.Record(0).value_or("");
  if (!totals.ParseFromArray(record.data(), static_cast<int>(record.size())) ||
      (needs == Needs::kModules && !totals.by_module())) {
    totals.Clear();
  }
  return totals;
}

// Adds the records that a process's totals do not cover.
class Remainder {
 public:
  Remainder(const Process& process, pb::Totals& totals)
      : process_(process), totals_(totals), timeline_(process), reader_(process) {
    covered_[format::kExecution] = totals.executions();
    covered_[format::kTraces] = totals.traces();
    covered_[format::kRegions] = totals.regions();
    next_ = covered_;
  }

  // Returns the number of records that are in neither.
  uint64_t Add(reader::RecordFile& regions) {
    regions.Scan([&](uint64_t, std::string_view record) {
      const std::optional<RegionRecord> region = ParseRegion(record);
      if (region) AddRegion(*region);
      return region.has_value();
    });
    AddOpsUntil(HUGE_VAL);
    return missing_;
  }

 private:
  bool IsUncounted(format::File file, uint64_t ordinal) {
    if (ordinal < covered_[file]) return false;
    missing_ += ordinal - std::min(ordinal, next_[file]);
    next_[file] = ordinal + 1;
    return true;
  }

  // Records that are counted already come here too, for the sake of an op that was open then.
  uint64_t Cover(uint32_t thread, double wall_time, uint64_t duration_ns) {
    const uint64_t start = NsBetween(process_.metadata().start_time - 1, wall_time);
    return coverage_.Add(thread, start, start + std::min<uint64_t>(duration_ns, 1e18),
                         kWallTimeSlackNs);
  }

  void AddRegion(const RegionRecord& region) {
    AddOpsUntil(region.wall_time + Seconds(region.duration_ns));
    Cover(region.thread, region.wall_time, region.duration_ns);
    if (!IsUncounted(format::kRegions, region.ordinal)) return;
    pb::Total*& total = by_key_[{format::kRegions, 0, region.region, 0, ""}];
    if (total == nullptr) {
      total = totals_.add_totals();
      total->set_kind(pb::Total::KIND_REGION);
      total->set_region(region.region);
    }
    total->set_calls(total->calls() + 1);
    total->set_duration_ns(total->duration_ns() + region.duration_ns);
  }

  void AddOpsUntil(double end_time) {
    for (; position_ < timeline_.size(); ++position_) {
      if (timeline_.EntryAt(position_).end_time > end_time) return;
      progress_.Reach(position_);
      if (const std::optional<reader::Op> op = reader_.Read(timeline_.RefAt(position_))) AddOp(*op);
    }
  }

  void AddOp(const reader::Op& op) {
    const format::File file = op.ref.file;
    const uint64_t nested = op.duration_ns ? Cover(op.thread, op.wall_time, *op.duration_ns) : 0;
    if (!IsUncounted(file, op.ordinal)) return;
    pb::Total*& total =
        by_key_[{file, op.site, op.region, op.flags & internal::kOpPhases, op.module}];
    if (total == nullptr) total = &Open(op);
    if (process_.ops(file).sites()[op.site].slot == 0) total->set_calls(total->calls() + 1);
    total->set_duration_ns(total->duration_ns() + op.duration_ns.value_or(0));
    total->set_nested_ns(total->nested_ns() + nested);
  }

  pb::Total& Open(const reader::Op& op) {
    pb::Total& total = *totals_.add_totals();
    totals_.add_locations(process_.LocationOf(op.ref.file, op.site).SerializeAsString());
    total.set_location(totals_.locations_size());
    total.set_region(op.region);
    total.set_type(op.type);
    total.set_module(op.module);
    total.set_phase(op.flags & internal::kOpPhases);
    if (op.ref.file != format::kTraces) return total;
    total.set_kind(pb::Total::KIND_NODE);
    total.set_node(op.node);
    const auto graph = process_.graphs().by_id.find(op.graph_id);
    const bool named = graph != process_.graphs().by_id.end() && !graph->second.name.empty();
    total.set_graph(named ? graph->second.name : op.graph_id);
    return total;
  }

  const Process& process_;
  pb::Totals& totals_;
  reader::Timeline timeline_;
  reader::OpReader reader_;
  reader::Progress progress_{"Adding up", timeline_.size()};
  writer::Coverage coverage_;
  size_t position_ = 0;
  std::array<uint64_t, format::kFileCount> covered_{};
  std::array<uint64_t, format::kFileCount> next_{};
  uint64_t missing_ = 0;
  absl::flat_hash_map<std::tuple<format::File, uint32_t, uint32_t, uint32_t, std::string>,
                      pb::Total*>
      by_key_;
};

bool IsWhole(const reader::FileSet& set, const Account& account) {
  const reader::Metadata& metadata = account.metadata;
  return account.totals.complete() && metadata.ended && !metadata.recovered &&
         metadata.process().format_version() <= format::kFormatVersion &&
         writer::StateOfJournal(set.folder) == writer::JournalState::kAbsent;
}

absl::StatusOr<Account> ReadAccount(const reader::FileSet& set, Needs needs, uint64_t& missing) {
  Account account = {set, ReadMetadata({set.PathOf(format::kMetadata)}), ReadTotals(set, needs)};
  const bool whole = IsWhole(set, account);
  if (whole && needs != Needs::kStacks) return account;
  absl::StatusOr<std::unique_ptr<Process>> process = Process::Open(set, /*with_ops=*/!whole);
  if (!process.ok()) return process.status();
  account.process = *std::move(process);
  if (whole) return account;

  // A live writer saves its totals before it cuts a file back, so totals that are read after the
  // files were opened cover all that those lack. The regions that they name are read last.
  reader::RecordFile regions = account.process->file(format::kRegions);
  regions.Hold(true);
  account.totals = ReadTotals(set, needs);
  missing += Remainder(*account.process, account.totals).Add(regions);
  account.metadata = ReadMetadata(account.process->file(format::kMetadata).content());
  return account;
}

void AddNotes(Ledger& ledger, uint64_t missing) {
  const auto say = [&](std::string note) {
    if (std::ranges::count(ledger.notes, note) == 0) ledger.notes.push_back(std::move(note));
  };
  int job_size = 0;
  for (const Account& account : ledger.accounts) {
    const pb::Process& about = account.metadata.process();
    job_size = std::max(job_size, about.job_size());
    missing += account.metadata.losses.ops_dropped();
    if (!about.ops().empty()) say("only ops that match OPSCOPE_OPS=" + about.ops() + " count");
    if (about.watch())
      say("under OPSCOPE_MODE=WATCH regions are timed, but most ops are not counted");
    if (account.totals.coarse()) {
      say("to stay under OPSCOPE_MAX_SIZE, some ops were added up without their line or type");
    }
    if (!account.metadata.ours()) say("TensorFlow's dumps have calls, but no time");
    if (account.process == nullptr) continue;
    if (account.process->state() == reader::State::kRunning) say("the run has not ended");
    if (account.process->state() == reader::State::kKilled) say("a process was killed");
    if (const std::string& cause = account.process->journal_failure(); !cause.empty()) {
      say("the last ops are missing, because a journal cannot be read: " + cause);
    }
  }
  if (std::cmp_less(ledger.ranks, job_size)) {
    say(absl::StrCat("this folder holds ", reader::Grouped(ledger.ranks), " of the job's ",
                     reader::Count(job_size, "rank")));
  }
  if (missing != 0) say("dropped or damaged, and not counted: " + reader::Count(missing, "record"));
}

}  // namespace

absl::StatusOr<Ledger> ReadLedger(const std::string& folder, Needs needs) {
  reader::SilenceProtobuf();
  const absl::StatusOr<std::filesystem::path> run = reader::FindRun(folder);
  if (!run.ok()) return run.status();
  Ledger ledger = {*run};
  std::map<int, size_t> rank_indices;
  uint64_t missing = 0;
  for (const reader::FileSet& set : reader::FileSetsOf(*run)) {
    absl::StatusOr<Account> account = ReadAccount(set, needs, missing);
    if (!account.ok()) return account.status();
    if (!account->metadata.has_header && account->totals.totals().empty()) continue;
    rank_indices[account->metadata.process().rank()] = 0;
    ledger.accounts.push_back(*std::move(account));
  }
  if (ledger.accounts.empty()) {
    return absl::DataLossError("cannot read " + ledger.folder + ": it holds no intact record");
  }
  for (auto& [rank, index] : rank_indices) index = ledger.ranks++;
  for (Account& account : ledger.accounts) {
    account.rank_index = rank_indices[account.metadata.process().rank()];
  }
  AddNotes(ledger, missing);
  return ledger;
}

}  // namespace opscope::profile
