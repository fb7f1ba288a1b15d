#include "reader/verdict/verdict.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "reader/info.h"
#include "reader/query/op_table.h"
#include "reader/verdict/batches.h"
#include "reader/verdict/blind_spots.h"
#include "reader/verdict/evidence.h"
#include "reader/verdict/failure.h"
#include "reader/verdict/trapped.h"
#include "runtime/core/op_traits.h"

namespace opscope::reader {
namespace {

using judge::Fate;

constexpr size_t kCandidates = 3;
constexpr size_t kMostFaults = 16;
constexpr size_t kMostSuspects = 16;

bool HasNotFinite(const Process& process) {
  return (process.traits() & (kNotFinite | kReadsNotFinite)) != 0 ||
         !process.metadata().findings.empty();
}

// A process that hands its results on, such as a data loader, shows no fault of its own.
std::optional<Found> LikelySender(const Recording& recording, const Found& received) {
  std::optional<Found> sender;
  for (size_t i = 0; i < recording.processes().size(); ++i) {
    const Process& process = *recording.processes()[i];
    if (i == received.process || !HasNotFinite(process)) continue;
    Trail trail(process);
    std::optional<Mark> sent = LikelySent(trail, received.first());
    if (sent && (!sender || sent->op.wall_time > sender->way.marks.back().op.wall_time)) {
      const uint64_t origin = sent->lineage().origin();
      sender = Found{i, received.fate, trail.WayTo(*std::move(sent), origin)};
    }
  }
  return sender;
}

bool SamePlace(const Sighting& a, const Sighting& b) {
  if (!a.place || !b.place) return !a.place && !b.place && a.op.type == b.op.type;
  return std::tie(a.place->file, a.place->line) == std::tie(b.place->file, b.place->line) &&
         (a.place->line > 0 || a.place->offset == b.place->offset);
}

void AddCandidate(Sighting candidate, Fault& fault) {
  const auto same = [&](const Sighting& other) { return SamePlace(candidate, other); };
  if (fault.candidates.size() < kCandidates && !same(fault.way.front()) &&
      std::ranges::none_of(fault.candidates, same)) {
    fault.candidates.push_back(std::move(candidate));
  }
}

Fault Explain(const Recording& recording, const Found& shown, bool seek_sender) {
  const std::optional<Found> sender =
      seek_sender && !shown.born_here() ? LikelySender(recording, shown) : std::nullopt;
  const Found& born = sender ? *sender : shown;

  Fault fault = {shown.fate, shown.ended_program};
  Evidence evidence(recording, born.process);
  if (born.way.has_origin) {
    fault.origin = evidence.Examine(born.first());
    fault.times = evidence.CountBirths(born.first());
  }
  fault.way_has_gap = born.way.has_gap;
  for (const Mark& mark : born.way.marks) fault.way.push_back(evidence.Sight(mark));
  std::optional<Evidence> receiver;
  if (sender) {
    receiver.emplace(recording, shown.process);
    for (const Mark& mark : shown.way.marks) fault.way.push_back(receiver->Sight(mark));
    Sighting& receipt = fault.way[born.way.marks.size()];
    (receipt.is_input ? receipt.op.inputs : receipt.op.outputs)[receipt.output]
        .lineage.set_inferred(true);
  }
  if (fault.origin)
    fault.origin->batch = BatchOf((receiver ? *receiver : evidence).trail(), shown.way);
  if ((born.first().op.flags & internal::kOpTrapped) != 0) {
    for (const Mark& other : EarlierCompanions(evidence.trail(), born.first())) {
      AddCandidate(evidence.Sight(other), fault);
    }
  }
  const bool placed = shown.born_here() || (shown.first().op.flags & internal::kOpUnrecorded) != 0;
  if (placed && !shown.way.inferred()) return fault;
  for (Sighting& birth : (receiver ? *receiver : evidence)
                             .BirthsBefore(shown.way.marks.back().position, kCandidates + 1)) {
    AddCandidate(std::move(birth), fault);
  }
  return fault;
}

// One for each line of birth. What other processes may only have received is taken for the first.
void AddFaults(const Recording& recording, const std::vector<Found>& found, Verdict& verdict) {
  std::optional<Evidence> evidence;
  size_t evidence_of = SIZE_MAX;
  for (const Found& one : found) {
    const int rank = recording.processes()[one.process]->rank();
    const bool is_fault = IsFault(one.fate);
    const bool received =
        (!one.born_here() || one.way.inferred()) && one.process != found.front().process;
    if (is_fault && received) {
      Fault& first = verdict.faults.front();
      if (rank != first.way.front().rank) first.other_ranks.insert(rank);
      continue;
    }
    if (std::exchange(evidence_of, one.process) != one.process) {
      evidence.emplace(recording, one.process);
    }
    Sighting birth = evidence->Sight(one.first());
    const auto same = [&](const Sighting& other) { return SamePlace(birth, other); };
    const auto known = std::ranges::find_if(
        verdict.faults, [&](const Fault& fault) { return same(fault.way.front()); });
    if (known != verdict.faults.end()) {
      if (is_fault && rank != known->way.front().rank) known->other_ranks.insert(rank);
      known->ended_program |= one.ended_program;
    } else if (is_fault && verdict.faults.size() < kMostFaults) {
      verdict.faults.push_back(Explain(recording, one, /*seek_sender=*/verdict.faults.empty()));
    } else if (!is_fault && verdict.suspects.size() < kMostSuspects &&
               std::ranges::none_of(verdict.suspects, same)) {
      verdict.suspects.push_back(std::move(birth));
    }
  }
}

std::vector<HarmlessBirth> HarmlessBirths(const Recording& recording,
                                          const std::vector<Findings>& findings) {
  std::vector<HarmlessBirth> births;
  absl::flat_hash_map<std::tuple<std::string, std::string, int>, size_t> by_line;
  for (size_t i = 0; i < recording.processes().size(); ++i) {
    if (!HasNotFinite(*recording.processes()[i])) continue;
    for (HarmlessBirth& birth : Evidence(recording, i).BirthsBySite(findings[i].harmless)) {
      const frames::Frame place = birth.first.place.value_or(frames::Frame{});
      const auto [at, added] =
          by_line.try_emplace({birth.first.op.type, place.file, place.line}, births.size());
      if (added) {
        births.push_back(std::move(birth));
      } else {
        births[at->second].times += birth.times;
      }
    }
  }
  return births;
}

std::optional<Sighting> FailedCheck(const Recording& recording) {
  for (size_t i = 0; i < recording.processes().size(); ++i) {
    if ((recording.processes()[i]->traits() & kFault) == 0) continue;
    Evidence evidence(recording, i);
    if (const auto symptom = FirstAtSink(evidence.trail())) return evidence.Sight(*symptom);
  }
  return std::nullopt;
}

// Each kind once, though every rank may have given it.
void AddWarnings(const Recording& recording, Verdict& verdict) {
  for (size_t i = 0; i < recording.processes().size(); ++i) {
    std::map<uint64_t, judge::Omen> wanted = recording.processes()[i]->metadata().warnings;
    std::erase_if(wanted, [&](const auto& one) {
      return std::ranges::count(verdict.warnings, one.second, &Warning::kind) != 0;
    });
    if (wanted.empty()) continue;
    Evidence evidence(recording, i);
    Trail& trail = evidence.trail();
    for (size_t position = 0; position < trail.timeline().size() && !wanted.empty(); ++position) {
      const auto found = wanted.extract(uint64_t{trail.timeline().EntryAt(position).id});
      const std::optional<Op> op = found ? trail.Read(position) : std::nullopt;
      if (op && !op->outputs.empty()) {
        verdict.warnings.push_back({found.mapped(), evidence.Sight({position, *op})});
      }
    }
  }
}

// Tests the ops of one process.
class Sieve {
 public:
  Sieve(const Process& process, const condition::Condition& where)
      : table_(process), row_(table_), matcher_(where) {}

  bool Passes(size_t position) {
    row_.Seek(position);
    return matcher_.Matches(row_);
  }

 private:
  OpTable table_;
  OpCursor row_;
  Matcher matcher_;
};

// `where` may be null.
Verdict VerdictOn(const Recording& recording, const condition::Condition* where) {
  Info info = InfoOf(recording);
  Verdict verdict = {
      .folder = std::move(info.folder),
      .state = info.state,
      .processes = info.processes.size(),
      .ranked = std::ranges::any_of(
          info.processes, [](const ProcessInfo& process) { return process.rank.has_value(); }),
      .trapped = std::ranges::any_of(
          recording.processes(),
          [](const auto& process) { return (process->traits() & kTrapped) != 0; }),
      .watched = info.mode == "WATCH",
      .ops_recorded = info.ops.recorded,
      .notes = std::move(info.notes)};
  std::vector<Found> found;
  if (std::optional<Found> cause = AddFailure(recording, verdict)) {
    const Mark& symptom = cause->way.marks.back();
    if (where == nullptr ||
        Sieve(*recording.processes()[cause->process], *where).Passes(symptom.position)) {
      found.push_back(*std::move(cause));
    }
  }
  if (where == nullptr) {
    AddWarnings(recording, verdict);
  } else {
    verdict.failure.reset();
  }
  std::vector<Findings> findings(recording.processes().size());
  for (size_t i = 0; i < findings.size(); ++i) {
    const Process& process = *recording.processes()[i];
    if (!HasNotFinite(process) || KeepsNoHealth(ModeOf(process))) continue;
    Trail trail(process);
    std::optional<Sieve> sieve;
    if (where != nullptr) sieve.emplace(process, *where);
    findings[i] = FindingsOf(trail, i, [&](size_t at) { return !sieve || sieve->Passes(at); });
    std::ranges::move(findings[i].worst, std::back_inserter(found));
    // The process takes it for a mark, but another may have computed it and sent it here.
    const bool alone = findings.size() == 1 || where != nullptr || !findings[i].worst.empty();
    if (std::optional<Mark> shown = alone ? std::nullopt : FirstLoneInfinityShown(trail)) {
      const uint64_t origin = shown->lineage().origin();
      Found received = {i, Fate::kResult, trail.WayTo(*std::move(shown), origin)};
      if (LikelySender(recording, received)) found.push_back(std::move(received));
    }
  }
  std::ranges::stable_sort(found, judge::MattersMore, &Found::standing);
  AddFaults(recording, found, verdict);
  if (!verdict.faults.empty()) {
    verdict.outcome = Outcome::kFault;
    return verdict;
  }

  if (where != nullptr) {
    verdict.why_unknown = "no fault meets the condition";
    return verdict;
  }
  verdict.why_unknown = WhyUnknown(recording, info);
  if (verdict.why_unknown.empty() && !found.empty() && found.front().fate == Fate::kUntraced) {
    verdict.why_unknown =
        "a NaN was printed that no recorded op made; arithmetic on plain floats is not recorded, "
        "so use NumPy's there, or opscope run --traps";
  }
  if (verdict.why_unknown.empty() && std::ranges::any_of(findings, &Findings::lacks_ops)) {
    verdict.why_unknown = "there was a fault, but its ops are not in the recording";
  }
  if (!verdict.why_unknown.empty()) verdict.failed_check = FailedCheck(recording);
  if (verdict.failure) {
    verdict.outcome = Outcome::kFault;
  } else if (verdict.why_unknown.empty()) {
    verdict.outcome = Outcome::kHealthy;
    verdict.harmless = HarmlessBirths(recording, findings);
    std::erase_if(verdict.harmless, [&](const HarmlessBirth& birth) {
      return std::ranges::any_of(verdict.suspects, [&](const Sighting& suspect) {
        return SamePlace(suspect, birth.first) && suspect.op.type == birth.first.op.type;
      });
    });
    std::stable_partition(verdict.harmless.begin(), verdict.harmless.end(),
                          [](const HarmlessBirth& birth) {
                            return (birth.first.op.flags & internal::kOpInLibrary) == 0;
                          });
  } else if (CouldUseTraps(recording)) {
    verdict.notes.emplace_back("opscope run --traps finds births in code that has no opscope call");
  }
  return verdict;
}

}  // namespace

Verdict Why(const Recording& recording) { return VerdictOn(recording, nullptr); }

Verdict WhyWhere(const Recording& recording, const condition::Condition& where) {
  return VerdictOn(recording, &where);
}

}  // namespace opscope::reader
