#include "runtime/judge/fates.h"

#include <algorithm>

namespace opscope::judge {
namespace {

using internal::Sink;

void KeepFirst(TaintPtr& kept, const TaintPtr& taint) {
  if (kept == nullptr) kept = taint;
}

// In a loop over independent elements, as of a fractal, some may be lost by design.
bool SpoilsLoop(const Taint& taint) {
  return taint.origin->made && taint.history.recirculates &&
         (taint.history.mixed || HasNoNumber(taint.summary));
}

// A mark is shown on purpose, until nothing else is left.
bool SpoilsResult(const Op& op, const Taint& taint, Kind kind) {
  const History& history = taint.history;
  if (taint.origin->made) return true;
  if (!HasNoNumber(taint.summary) || (kind == kInf && taint.origin->deliberate)) return false;
  if (!history.filled) return history.spread;
  return !op.Has(internal::kOpTabulates) && (history.spread || !history.picked);
}

// A lone number that appeared just where it was printed may as well have been written out.
bool IsUntraced(const Taint& taint) {
  return !taint.origin->made && taint.origin->op() == taint.writer.id && taint.summary.size == 1;
}

}  // namespace

template <typename Change>
Fate Fates::Amend(const Taint& taint, const Change& change) {
  Case& known = cases_[taint.origin->site];
  change(known);
  Conclude(known);
  return known.entry.finding.proviso == Proviso::kNone ? known.entry.finding.fate : Fate::kSuspect;
}

void Fates::Conclude(Case& known) {
  Entry& entry = known.entry;
  if (known.state != nullptr) return Say(entry, known.state, Fate::kState);
  TaintPtr doubt = nullptr;
  bool left = false;
  for (const Kind kind : {kNan, kInf}) {
    const Spoiled& result = known.results[kind];
    if (result.first == nullptr) continue;
    left = true;
    if (known.tested[kind] >= int{result.spread} || (known.scaled && !result.loss)) continue;
    if (result.only_masks && known.absorbed) {
      doubt = result.first;
    } else if (known.loop != nullptr || SpoilsLoop(*result.first)) {
      return Say(entry, result.first, Fate::kState);
    } else if (known.stop == nullptr) {
      const bool untraced = !result.loss && IsUntraced(*result.first);
      return Say(entry, result.first, untraced ? Fate::kUntraced : Fate::kResult);
    }
  }
  if (known.stop != nullptr) return Say(entry, known.stop, Fate::kStop);
  const bool handled = known.scaled || std::ranges::max(known.tested) >= 0;
  if (known.loop != nullptr) {
    const bool ignored = !handled && (known.loop->history.mixed || !known.absorbed);
    if (left || ignored) return Say(entry, known.loop, Fate::kState, Proviso::kLastOfSite);
  }
  if (known.suspect != nullptr && !known.scaled &&
      std::ranges::max(known.tested) < int{known.suspect->history.spread}) {
    doubt = known.suspect;
  }
  if (doubt != nullptr) return Say(entry, doubt, Fate::kSuspect);
  if (known.harmless != nullptr) {
    Say(entry, known.harmless, handled ? Fate::kHandled : Fate::kAbsorbed);
  }
}

void Fates::Say(Entry& entry, const TaintPtr& taint, Fate fate, Proviso proviso) {
  const uint32_t number = entry.finding.number != 0 ? entry.finding.number : ++numbers_;
  const Finding finding = {number, fate, proviso, taint->origin->op(), taint->writer.id};
  if (finding == entry.finding) return;
  entry = {finding, taint};
  news_.push_back(finding);
}

Fate Fates::Spoil(const TaintPtr& taint, Kind kind, bool is_loss) {
  return Amend(*taint, [&](Case& known) {
    Spoiled& result = known.results[kind];
    if (known.tested[kind] >= int{result.spread} && taint->history.spread && !result.spread) {
      result.first = nullptr;  // That one is excused, and this one may not be.
    }
    KeepFirst(result.first, taint);
    result.spread |= taint->history.spread;
    result.loss |= is_loss;
    result.only_masks &=
        kind == kInf && taint->summary.pos_inf == 0 && !HasNoNumber(taint->summary);
  });
}

void Fates::Doubt(const TaintPtr& taint) {
  Amend(*taint, [&](Case& known) { KeepFirst(known.suspect, taint); });
}

bool Fates::Wrote(const Op& op, const TaintPtr& taint, Kind kind, Sink sink) {
  const Origin& origin = *taint->origin;
  const bool by_user = !op.Has(internal::kOpInLibrary);
  switch (sink) {
    case Sink::kParameter:
    case Sink::kOptimizerState:
    case Sink::kBuffer:
      if (origin.deliberate && !(kind == kNan && taint->history.spread)) return false;
      [[fallthrough]];
    case Sink::kCheck:
      return IsFault(Amend(*taint, [&](Case& known) { KeepFirst(known.state, taint); }));
    case Sink::kLoss:
      return !origin.scales_loss && IsFault(Spoil(taint, kind, /*is_loss=*/true));
    default:
      break;
  }
  if (taint->history.presented) return false;
  if (sink == Sink::kResult || (sink == Sink::kTaken && by_user)) {
    if (by_user || !IsUntraced(*taint)) Presented(op, taint, kind);
  } else if (sink == Sink::kConverted && by_user && origin.made) {
    Doubt(taint);
  } else if (kind == kNan && by_user && SpoilsLoop(*taint)) {
    Amend(*taint, [&](Case& known) { KeepFirst(known.loop, taint); });
  }
  if (op.Has(internal::kOpUnfollowed) && !origin.deliberate) {
    if (const auto [end, is_new] = left_to_host_.try_emplace({op.site, kind}); is_new) {
      // Hosts compare with infinities that they make for the purpose.
      const bool routine = kind == kInf && origin.op() == op.id;
      Say(end->second, taint, Fate::kResult, routine ? Proviso::kLastOfRun : Proviso::kLastOfSite);
    }
  }
  return false;
}

void Fates::Presented(const Op& op, const TaintPtr& taint, Kind kind) {
  if (SpoilsResult(op, *taint, kind)) {
    Spoil(taint, kind, /*is_loss=*/false);
  } else if (kind == kNan
                 ? taint->history.spread || (taint->history.filled && !taint->history.picked)
                 : !taint->origin->deliberate) {
    Doubt(taint);
  }
}

// A library that finds gaps among numbers deals with them. One that finds nothing else gives up.
void Fates::Tested(const Op& op, const TaintPtr& taint, Kind kind) {
  if (op.Has(internal::kOpInLibrary) && HasNoNumber(taint->summary)) return;
  Amend(*taint, [&](Case& known) {
    known.tested[kind] = std::max(known.tested[kind], int{taint->history.spread});
    KeepFirst(known.harmless, taint);
  });
}

// The scaler skips the step whatever it finds, but only an overflow goes away by that.
void Fates::FoundByScaler(const TaintPtr& taint, Kind kind) {
  if (taint->origin->birth == Birth::kComputed && !taint->origin->overflow) {
    Spoil(taint, kind, /*is_loss=*/true);
  }
  Amend(*taint, [&](Case& known) {
    known.scaled = true;
    KeepFirst(known.harmless, taint);
  });
}

// Ops raise for other reasons too, with masks and gaps among their inputs.
bool Fates::Raised(const Op& op, const TaintPtr& taint, Kind kind) {
  const Origin& origin = *taint->origin;
  const bool is_mask = kind == kInf && (origin.deliberate || origin.absorbed);
  const bool is_gap = !origin.made && !taint->history.spread && op.Has(internal::kOpInLibrary);
  if (is_mask || is_gap || taint->history.presented) return false;
  return IsFault(Amend(*taint, [&](Case& known) { KeepFirst(known.stop, taint); }));
}

void Fates::Absorbed(const TaintPtr& taint) {
  if (!taint->origin->made || taint->history.presented) return;
  Amend(*taint, [&](Case& known) {
    known.absorbed = true;
    KeepFirst(known.harmless, taint);
  });
}

void Fates::Consumed(const Taint& taint, Kind kind) {
  if (!taint.writer.Has(internal::kOpUnfollowed)) return;
  const auto end = left_to_host_.find({taint.writer.site, kind});
  if (end != left_to_host_.end()) Say(end->second, TaintPtr(end->second.taint), Fate::kNone);
}

void Fates::CloseCases() {
  constexpr size_t kMostClosed = 32;
  for (const auto& [site, known] : std::exchange(cases_, {})) {
    if (IsFault(known.entry.finding.fate)) closed_.push_back(known.entry);
  }
  if (closed_.size() > kMostClosed) closed_.erase(closed_.begin(), closed_.end() - kMostClosed);
}

std::vector<TaintPtr> Fates::Evidence() const {
  std::vector<const Entry*> entries;
  entries.reserve(closed_.size() + cases_.size() + left_to_host_.size());
  for (const Entry& entry : closed_) entries.push_back(&entry);
  for (const auto& [site, known] : cases_) entries.push_back(&known.entry);
  for (const auto& [site, entry] : left_to_host_) entries.push_back(&entry);
  std::erase_if(entries, [](const Entry* entry) { return entry->finding.fate < Fate::kSuspect; });
  std::ranges::sort(entries, std::greater(), [](const Entry* entry) {
    return std::tuple(entry->finding.proviso == Proviso::kNone && IsFault(entry->finding.fate),
                      entry->finding.fate, ~entry->finding.number);
  });
  std::vector<TaintPtr> taints;
  taints.reserve(entries.size());
  for (const Entry* entry : entries) taints.push_back(entry->taint);
  return taints;
}

}  // namespace opscope::judge
