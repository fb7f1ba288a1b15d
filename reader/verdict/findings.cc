#include "reader/verdict/findings.h"

#include <algorithm>

#include "reader/import/op_names.h"
#include "reader/verdict/trapped.h"

namespace opscope::reader {
namespace {

using judge::Fate;

constexpr size_t kMostFindings = 32;
constexpr size_t kSentValuesTried = 64;

// Where the ops that findings name are, and how each site ended.
struct Places {
  Places(const Timeline& timeline, const std::map<uint32_t, judge::Finding>& findings)
      : last_of_site(timeline.site_count()) {
    for (const auto& [number, finding] : findings) {
      if (finding.fate == Fate::kNone) continue;
      of_op.try_emplace(finding.origin);
      of_op.try_emplace(finding.symptom);
    }
    for (size_t position = 0; !of_op.empty() && position < timeline.size(); ++position) {
      const OpEntry& entry = timeline.EntryAt(position);
      last_of_site[timeline.SiteAt(position)] = position;
      if ((entry.traits & kFloating) != 0) last_floating = position;
      if ((entry.traits & (kNotFinite | kReadsNotFinite)) == 0) continue;
      if (const auto wanted = of_op.find(uint64_t{entry.id}); wanted != of_op.end()) {
        wanted->second = wanted->second.value_or(position);
      }
    }
  }

  absl::flat_hash_map<uint64_t, std::optional<size_t>> of_op;
  std::vector<size_t> last_of_site;
  size_t last_floating = 0;
};

// An op that has left the window since may have replaced the value.
bool IsLastWord(Trail& trail, size_t position) {
  const std::optional<Op> op = (trail.timeline().EntryAt(position).traits & kNotFinite) != 0
                                   ? trail.Read(position)
                                   : std::nullopt;
  if (!op) return false;
  const OpIndex& file = trail.process().ops(op->ref.file);
  return op->ordinal - op->ref.index >= file.recorded() - file.entries().size();
}

}  // namespace

Findings FindingsOf(Trail& trail, size_t process, const std::function<bool(size_t)>& wanted) {
  const Timeline& timeline = trail.timeline();
  Places places(timeline, trail.findings());
  Findings findings;
  std::vector<std::pair<judge::Finding, size_t>> placed;
  for (auto [number, finding] : trail.findings()) {
    if (finding.fate == Fate::kNone) continue;
    const std::optional<size_t> origin = places.of_op[finding.origin];
    const std::optional<size_t> symptom = places.of_op[finding.symptom];
    if (finding.fate < Fate::kSuspect) {
      if (origin) findings.harmless[timeline.SiteAt(*origin)] = finding.fate;
    } else if (symptom) {
      if (wanted && !wanted(*symptom) && !(origin && wanted(*origin))) continue;
      const size_t last = places.last_of_site[timeline.SiteAt(*symptom)];
      const bool lasts = finding.proviso != judge::Proviso::kNone && IsLastWord(trail, last);
      finding.fate = FateOf(finding, lasts, lasts && last == places.last_floating);
      placed.emplace_back(finding, *symptom);
    } else if (finding.fate > Fate::kSuspect && finding.proviso == judge::Proviso::kNone) {
      findings.lacks_ops = true;
    }
  }
  std::ranges::stable_sort(placed, std::greater(), [](const auto& one) { return one.first.fate; });
  placed.resize(std::min(placed.size(), kMostFindings));
  for (const auto& [finding, position] : placed) {
    std::vector<Mark> marks = trail.MarksAt(position);
    if (marks.empty()) continue;
    const auto fit = [&, origin = finding.origin](const Mark& mark) {
      return std::pair(mark.lineage().origin() == origin, mark.value().fault);
    };
    Mark& symptom = *std::ranges::max_element(marks, {}, fit);
    const uint64_t origin =
        StoresFindings(trail.process()) ? finding.origin : symptom.lineage().origin();
    findings.worst.push_back({process, finding.fate, trail.WayTo(std::move(symptom), origin)});
  }
  return findings;
}

std::optional<Mark> FirstAtSink(Trail& trail) {
  const Timeline& timeline = trail.timeline();
  for (size_t position = 0; position < timeline.size(); ++position) {
    if ((timeline.EntryAt(position).traits & kFault) == 0) continue;
    for (Mark& mark : trail.MarksAt(position)) {
      if (mark.value().fault) return std::move(mark);
    }
  }
  return std::nullopt;
}

std::optional<Mark> FirstLoneInfinityShown(Trail& trail) {
  constexpr size_t kMostRead = 10'000;
  const Timeline& timeline = trail.timeline();
  for (size_t position = 0, read = 0; position < timeline.size() && read < kMostRead; ++position) {
    for (Mark& mark : trail.MarksAt(position)) {
      ++read;
      const Value& value = mark.value();
      if (value.sink == pb::SINK_RESULT && value.only_inf() && !value.range &&
          value.lineage.birth() == pb::BIRTH_OUTSIDE) {
        return std::move(mark);
      }
    }
  }
  return std::nullopt;
}

std::optional<Mark> LikelySent(Trail& trail, const Mark& received) {
  if (const uint32_t tag = received.lineage().tag()) return BirthOfTag(trail, tag);
  const Timeline& timeline = trail.timeline();
  const Findings findings = FindingsOf(trail, 0);
  size_t tried = 0;
  for (size_t position = timeline.size(); position-- > 0 && tried < kSentValuesTried;) {
    if (timeline.EntryAt(position).end_time > received.op.wall_time) continue;
    for (Mark& mark : trail.MarksAt(position)) {
      const uint64_t origin = mark.lineage().origin();
      if (mark.is_input || mark.lineage().birth() != pb::BIRTH_COMPUTED ||
          mark.value().only_inf() != received.value().only_inf()) {
        continue;
      }
      ++tried;
      const std::optional<Mark> birth = trail.Find(origin, origin, position);
      if (!birth || !findings.harmless.contains(timeline.SiteAt(birth->position))) {
        return std::move(mark);
      }
    }
  }
  return std::nullopt;
}

}  // namespace opscope::reader
