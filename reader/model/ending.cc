#include "reader/model/ending.h"

#include <algorithm>

#include "reader/profile/ledger.h"
#include "reader/report/phrases.h"
#include "reader/verdict/blind_spots.h"
#include "reader/verdict/failure.h"
#include "runtime/core/format/record_frame.h"

namespace opscope::model {
namespace {

using reader::Outcome;

// Whether the first ops show that floating-point values were looked at, or that there are none.
bool BeginsSighted(const reader::FileSet& set, format::File file, uint64_t ops) {
  constexpr uint64_t kOpsTried = 1024;
  const reader::Content content = {set.PathOf(file)};
  reader::Cursor cursor(content);
  reader::OpIndex index(file);
  for (uint64_t offset = 0; index.entries().size() < std::min(ops, kOpsTried);) {
    const std::optional<std::string_view> record = cursor.Record(offset);
    if (!record || !index.Add(offset, *record)) return false;
    if ((index.traits() & reader::kJudged) != 0) return true;
    offset += format::kRecordHeaderBytes + record->size() + format::kRecordFooterBytes;
  }
  return (index.traits() & reader::kFloating) == 0;
}

// From what the processes concluded as they ran. Nothing where it takes their ops to tell.
std::optional<Outcome> OutcomeAtAGlance(const profile::Ledger& ledger) {
  bool faulty = false;
  bool undecided = false;
  bool blind = false;
  uint64_t all_ops = 0;
  for (const auto& [set, metadata, totals, rank_index, process] : ledger.accounts) {
    const pb::Process& about = metadata.process();
    if (process != nullptr || about.format_version() < 2) return std::nullopt;
    if (reader::EndedInFailure(set.folder, metadata)) {
      const auto is_parent = [&](const profile::Account& other) {
        return other.metadata.process().pid() == about.parent_pid();
      };
      (std::ranges::any_of(ledger.accounts, is_parent) ? undecided : faulty) = true;
    }
    for (const auto& [number, finding] : metadata.findings) {
      if (finding.fate < judge::Fate::kUntraced) continue;
      const bool certain = IsFault(finding.fate) && finding.proviso == judge::Proviso::kNone &&
                           !reader::KeepsNoHealth(about.mode());
      (certain ? faulty : undecided) = true;
    }
    const uint64_t ops = totals.executions() + totals.traces();
    const format::File file = totals.executions() != 0 ? format::kExecution : format::kTraces;
    all_ops += ops;
    blind |= !WhyBlind(metadata, about.mode(), ops != 0).empty() ||
             std::cmp_less(ledger.ranks, about.job_size());
    undecided |= !blind && ops != 0 &&
                 !BeginsSighted(set, file, file == format::kTraces ? ops : totals.executions());
  }
  if (faulty) return Outcome::kFault;
  if (undecided) return std::nullopt;
  return blind || all_ops == 0 ? Outcome::kUnknown : Outcome::kHealthy;
}

}  // namespace

absl::StatusOr<profile::Tree> ReadTreeWithEnding(const std::string& folder) {
  const absl::StatusOr<profile::Ledger> ledger = ReadLedger(folder, profile::Needs::kTotals);
  if (!ledger.ok()) return ledger.status();
  profile::Tree tree = TreeOf(*ledger);
  std::optional<Outcome> outcome = OutcomeAtAGlance(*ledger);
  if (!outcome) {
    const absl::StatusOr<reader::Recording> recording = reader::Recording::Open(ledger->folder);
    if (!recording.ok()) return recording.status();
    outcome = Why(*recording).outcome;
    tree.cut_short = recording->state() != reader::State::kFinished;
  }
  tree.verdict = NameOf(*outcome);
  return tree;
}

}  // namespace opscope::model
