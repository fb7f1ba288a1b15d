#include "runtime/judge/judge.h"

#include <algorithm>

#include "runtime/core/format/dtypes.h"

namespace opscope::judge {
namespace {

using internal::Extent;
using internal::Sink;
using internal::Summary;

constexpr size_t kMaxRecent = 64;
constexpr size_t kMaxSteps = 4096;
constexpr std::array kKinds = {kNan, kInf};

format::Link LinkOf(const Taint& taint, uint64_t previous, bool inferred) {
  const Origin& origin = *taint.origin;
  return {.origin = origin.op(),
          .previous = previous,
          .cause = previous == 0 ? origin.cause : 0,
          .birth = static_cast<uint32_t>(origin.birth),
          .inferred = inferred,
          .recirculates = taint.history.recirculates};
}

bool Descends(const Origin& origin, uint32_t step, uint32_t ancestor) {
  while (step > ancestor) step = origin.steps[step].previous;
  return step == ancestor;
}

bool IsFloating(const Value& value) { return format::IsFloating(value.dtype); }

uint32_t TestsOf(uint32_t flags, std::span<const Value> inputs) {
  if ((flags & internal::kOpEquates) != 0 && inputs.size() == 2) {
    const auto is_infinity = [](const Value& input) {
      return input.by_value && input.summarised && input.summary.inf() > 0;
    };
    if (std::ranges::any_of(inputs, is_infinity)) flags |= internal::kOpTestsInf;
    if (inputs[0].extent.begin == inputs[1].extent.begin && inputs[0].extent.begin != 0 &&
        inputs[0].extent.end == inputs[1].extent.end) {
      flags |= internal::kOpTestsNan;
    }
  }
  return flags & (internal::kOpTestsNan | internal::kOpTestsInf);
}

// Whether the result was merely too large for its type, as far as the inputs' ranges show.
bool Overflows(std::span<const Value> inputs, const Value& output) {
  constexpr double kRootOfLargestFloat = 1.8e19;
  return internal::ElementBytes(output.dtype) <= 2 ||
         std::ranges::any_of(inputs, [](const Value& input) {
           return IsFloating(input) &&
                  (!input.summarised || input.summary.max > kRootOfLargestFloat ||
                   input.summary.min < -kRootOfLargestFloat);
         });
}

}  // namespace

bool Examines(uint32_t flags, std::span<const Value> inputs) {
  return (flags & internal::kOpRaised) != 0 || TestsOf(flags, inputs) != 0;
}

TaintPtr Judge::BestAt(Extent extent, Kind kind) const {
  const auto rank = [&](const Taint& taint) {
    return std::pair(CountOf(taint.summary, kind) > 0, Blame(taint));
  };
  TaintPtr best;
  taints_.ForEachOverlapping(extent, [&](const TaintPtr& whole) {
    const TaintPtr& taint = PartOf(whole, kind);
    if (best == nullptr || rank(*taint) > rank(*best)) best = taint;
  });
  return best;
}

Judge::Source Judge::Identify(const Op& op, Value& input, Kind kind) {
  Source source = {&input, kind, BestAt(input.extent, kind)};
  if (const Taint* known = source.taint.get();
      known != nullptr && !input.overwritten && known->extent.begin == input.extent.begin &&
      known->extent.end == input.extent.end && known->summary.size == input.summary.size &&
      CountOf(known->summary, kind) < CountOf(input.summary, kind)) {
    // Unrecorded code has added to it. Only a suspect value is likely to have caused that.
    source.inferred = true;
    if (!IsSuspect(*known)) source.taint = nullptr;
  }
  if (source.taint == nullptr) source = Guess(op, input, kind);
  if (source.taint == nullptr) {
    const bool written_out = input.by_value && !ShowsArithmetic(input) &&
                             !op.Has(internal::kOpIdentity | internal::kOpUnfollowed);
    const Birth birth = written_out || input.constant ? Birth::kLiteral : Birth::kOutside;
    source = {&input, kind, Bear(op, input, birth)};
    taints_.Assign(input.extent, source.taint);
  }
  return source;
}

TaintPtr Judge::MakeTaint(const Op& op, const Value& value, std::shared_ptr<Origin> origin) {
  return std::make_shared<Taint>(Taint{.origin = std::move(origin),
                                       .extent = value.extent,
                                       .summary = value.summary,
                                       .tensor_id = value.id,
                                       .serial = next_serial_++,
                                       .writer = op,
                                       .user = op});
}

TaintPtr Judge::Bear(const Op& op, const Value& value, Birth birth, const Source* cause) {
  const Summary& seen = value.summary;
  const bool outside = birth == Birth::kOutside;
  const bool like_mask = op.Has(internal::kOpUnrecorded)
                             ? seen.pos_inf == 0 && !HasNoNumber(seen)
                             : seen.pos_inf == 0 || seen.pos_inf == seen.size;
  const uint64_t cause_op = cause != nullptr ? cause->taint->origin->op() : 0;
  auto origin = std::make_shared<Origin>(Origin{
      .birth = birth,
      .site = op.site,
      .made = outside ? !value.overwritten && ShowsArithmetic(value) : birth == Birth::kComputed,
      .deliberate = outside ? seen.nan == 0 && like_mask : birth == Birth::kLiteral,
      .scales_loss = op.Has(internal::kOpScalesLoss),
      .cause = cause_op != op.id ? cause_op : 0,
      .steps = {{op.id, 0, op.context}}});
  origin->step_of_site[op.site] = 0;
  TaintPtr taint = MakeTaint(op, value, std::move(origin));
  const bool by_user = birth == Birth::kLiteral && !op.Has(internal::kOpInLibrary);
  taint->history.filled = HasNoNumber(seen) && !by_user && !value.constant;
  taint->history.picked = op.Has(internal::kOpReadsPart) && op.Has(internal::kOpUnrecorded);
  return taint;
}

TaintPtr Judge::Pass(const Op& op, const Source& source, Value& output) {
  const Taint& from = *source.taint;
  const Summary& read = source.value->summary;
  const bool no_number = HasNoNumber(output.summary);
  Origin& origin = *from.origin;
  TaintPtr taint = MakeTaint(op, output, from.origin);
  History& history = taint->history = from.history;
  const bool born_here = origin.op() == op.id;
  if (born_here && source.value->by_value) {
    history.filled = no_number && (op.Has(internal::kOpInLibrary) || !origin.deliberate) &&
                     !(source.value->constant && op.Has(internal::kOpIdentity));
    output.link = LinkOf(*taint, 0, false);
    return taint;
  }

  bool came_back = false;
  uint32_t previous = from.step;
  taint->step = from.step;
  if (const auto site = origin.step_of_site.find(op.site); site != origin.step_of_site.end()) {
    taint->step = site->second;
    const Origin::Step& step = origin.steps[taint->step];
    if (step.op != op.id && Descends(origin, from.step, taint->step)) {
      // The ops of a backward pass share their forward op's place without being a loop.
      came_back =
          step.context == op.context && !op.Has(internal::kOpIdentity | internal::kOpUnrecorded |
                                                internal::kOpBackward | internal::kOpTrapped);
      previous = step.previous;
    }
  } else if (origin.steps.size() < kMaxSteps) {
    taint->step = origin.step_of_site[op.site] = origin.steps.size();
    origin.steps.push_back({op.id, from.step, op.context});
  }
  history.recirculates |= came_back;
  if (!came_back && !op.Has(internal::kOpIdentity) && from.writer.site != op.site) {
    fates_.Consumed(from, source.kind);
  }

  const bool part = op.Has(internal::kOpUnrecorded) && op.Has(internal::kOpReadsPart);
  const bool fills = source.fills && !part && no_number;
  const bool moves = op.Has(internal::kOpIdentity | internal::kOpSelects | internal::kOpUnrecorded |
                            internal::kOpTestsNan);
  const bool swamps =
      op.Has(internal::kOpPointwise)
          ? output.summary.size > read.size || (came_back && read.size == 1) || !op.reads_no_number
          : !HasNoNumber(read);
  history.spread |= fills ? !HasNoNumber(from.summary) : no_number && !moves && swamps;
  history.filled = fills || (no_number && history.filled);
  history.picked =
      !fills && (history.picked || part || (read.size < from.summary.size && !source.inferred) ||
                 (source.inferred && !HasNoNumber(from.summary)) ||
                 (op.Has(internal::kOpSelects) && output.summary.size < read.size));
  history.mixed |= !moves && !op.Has(internal::kOpPointwise);
  output.link = LinkOf(*taint, born_here ? 0 : origin.steps[previous].op, source.inferred);
  return taint;
}

// For what no input accounts for.
TaintPtr Judge::Originate(const Op& op, std::span<const Value> inputs, const Source* cause,
                          Value& output, Kind kind) {
  const auto any_input = [&](auto test) { return std::ranges::any_of(inputs, test); };
  const bool narrows = kind == kInf && any_input([&](const Value& input) {
                         return IsFloating(input) && internal::ElementBytes(input.dtype) >
                                                         internal::ElementBytes(output.dtype);
                       });
  const bool unreadable =
      any_input([](const Value& input) { return input.dtype == DType::kUnknown; });
  Birth birth = Birth::kComputed;
  if ((op.Has(internal::kOpLiteral) && cause == nullptr) ||
      (op.Has(internal::kOpInputsMayBeMissing) && output.summary.nan == 0) ||
      (op.Has(internal::kOpWritesPart) && op.Has(internal::kOpSelects) && !narrows &&
       !unreadable)) {
    birth = Birth::kLiteral;
  } else {
    const bool outside =
        op.Has(internal::kOpUnrecorded) ||
        (cause == nullptr && (unreadable || (op.Has(internal::kOpSelects) && !narrows)));
    // As on a device, where only what a recorded op wrote is known.
    const bool unseen = any_input([](const Value& input) {
      return IsFloating(input) && !input.summarised && !input.overwritten;
    });
    const Source guess =
        outside || (unseen && output.view != nullptr) ? Guess(op, output, kind) : Source();
    if (guess.taint != nullptr && (outside || guess.taint->origin->made))
      return Pass(op, guess, output);
    if (outside) birth = Birth::kOutside;
  }
  TaintPtr taint = Bear(op, output, birth, cause);
  taint->origin->overflow =
      (cause == nullptr || !cause->taint->origin->deliberate) && Overflows(inputs, output);
  output.link = LinkOf(*taint, 0, false);
  return taint;
}

TaintPtr Judge::Explain(const Op& op, std::span<const Value> inputs, Sources sources, Value& output,
                        Kind kind) {
  const Summary& written = output.summary;
  std::array<const Source*, 2> best{};
  uint64_t supplied = 0;  // How many such elements the inputs account for, if broadcast.
  bool positive = false;
  bool negative = false;
  for (const Source& source : sources) {
    const Source*& rival = best[source.kind];
    if (rival == nullptr || Blame(*source.taint) > Blame(*rival->taint)) rival = &source;
    if (source.kind != kind) continue;
    const Summary& read = source.value->summary;
    positive |= read.pos_inf > 0;
    negative |= read.neg_inf > 0;
    supplied += CountOf(read, kind) * std::max<uint64_t>(written.size / read.size, 1);
  }
  const Source* same = best[kind];
  const Source* other = best[kind == kNan ? kInf : kNan];
  const uint64_t count = CountOf(written, kind);
  // Negation and abs() change the sign of every infinity; they do not change their number.
  const bool new_sign = kind == kInf && count != supplied &&
                        ((written.pos_inf > 0 && !positive) || (written.neg_inf > 0 && !negative));
  // New ones beside those of a harmless source are not that source's doing.
  const bool added = same != nullptr && op.Has(internal::kOpPointwise) &&
                     (count > supplied || new_sign) && !same->value->overwritten &&
                     !IsSuspect(*same->taint);
  if (same != nullptr && !added) return Pass(op, *same, output);
  // The overflow is the bug, not the subtraction after it. And a complex number with a NaN part may
  // have an infinite one too.
  if (other != nullptr && (kind == kNan ? !other->taint->origin->deliberate
                                        : same == nullptr && IsSuspect(*other->taint))) {
    return Pass(op, *other, output);
  }
  return Originate(op, inputs, best[kInf] != nullptr ? best[kInf] : best[kNan], output, kind);
}

TaintPtr Judge::Write(const Op& op, std::span<const Value> inputs, Sources sources, Value& output) {
  const bool has_nan = output.summary.nan > 0;
  TaintPtr taint = Explain(op, inputs, sources, output, has_nan ? kNan : kInf);
  const auto is_made_infinity = [](const Source& source) {
    return source.kind == kInf && source.taint->origin->made;
  };
  if (has_nan && output.summary.inf() > 0 &&
      (!taint->origin->made || std::ranges::any_of(sources, is_made_infinity))) {
    const format::Link link = output.link;
    TaintPtr infinities = Explain(op, inputs, sources, output, kInf);
    if (taint->origin->made || Blame(*taint) >= Blame(*infinities)) output.link = link;
    if (infinities->origin != taint->origin) taint->infinities = std::move(infinities);
  }
  for (const Kind kind : kKinds) {
    PartOf(taint, kind)->history.presented |= op.Has(internal::kOpPresents);
  }
  output.has_link = true;
  NoteTag(op, output, taint);
  return taint;
}

void Judge::Remember(const Op& op, const TaintPtr& taint) {
  if (op.Has(internal::kOpTrapped)) return;
  taint->user = op;
  if (taint->writer.id != op.id) std::erase(recent_, taint);
  recent_.push_front(taint);
  if (recent_.size() > kMaxRecent) recent_.pop_back();
}

void Judge::Announce(const TaintPtr& taint, const Value& value, Fate fate, Ruling& ruling) {
  ruling.origin = taint->origin;
  if (fate <= announced_) return;
  if (announced_ == Fate::kNone || taint->origin->site != announced_origin_) {
    ruling.announced = &value;
  }
  announced_ = fate;
  announced_origin_ = taint->origin->site;
}

// An infinity compares and sorts properly, so an index or a mask that is made from it is sound.
void Judge::Absorb(const Op& op, const TaintPtr& taint, Kind kind, std::span<const Value> outputs) {
  if (op.Has(internal::kOpIdentity | internal::kOpPresents) || outputs.empty()) return;
  const bool to_numbers = std::ranges::any_of(
      outputs, [](const Value& output) { return IsFloating(output) && output.summarised; });
  if (to_numbers) taint->absorbed = taint->origin->absorbed = true;
  if (to_numbers || kind == kInf || op.Has(internal::kOpTestsNan)) fates_.Consumed(*taint, kind);
  if (!op.Has(internal::kOpSelects)) fates_.Absorbed(taint);
  // An index or an integer that a NaN made is arbitrary, and nothing shows where it goes.
  if (kind == kNan && taint->origin->made && !IsFloating(outputs[0]) &&
      outputs[0].dtype != DType::kBool && !op.Has(internal::kOpInLibrary | internal::kOpTestsNan)) {
    fates_.Doubt(taint);
  }
}

// What the op does with its inputs, apart from passing them on.
void Judge::Read(const Op& op, std::span<Value> inputs, Sources sources,
                 std::span<const Value> outputs, Ruling& ruling) {
  const bool finite = std::ranges::none_of(outputs, &Value::bad);
  // To choose between a value and a literal NaN is to say where its gaps are.
  const bool marks_gaps =
      op.Has(internal::kOpSelects) && std::ranges::any_of(sources, [](const Source& source) {
        return source.kind == kNan && source.value->by_value && !source.taint->origin->made;
      });
  for (const Source& source : sources) {
    const Value& input = *source.value;
    const Kind kind = source.kind;
    if (finite) Absorb(op, source.taint, kind, outputs);
    // What was born beside gaps has been replaced, though the gaps stay.
    const bool repairs = op.Has(internal::kOpSelects) && source.taint->origin->cause != 0 &&
                         !finite && outputs[0].summary.size == input.summary.size &&
                         CountOf(outputs[0].summary, kind) < CountOf(input.summary, kind);
    const bool tests = op.Has(kind == kNan ? internal::kOpTestsNan : internal::kOpTestsInf) ||
                       (marks_gaps && input.summary.size > 1) || repairs;
    if (source.taint->history.presented ||
        !(tests ||
          op.Has(internal::kOpPresents | internal::kOpRaised | internal::kOpFindsOverflow))) {
      continue;
    }
    const TaintPtr seen = std::make_shared<Taint>(*source.taint);
    seen->writer = op;
    seen->summary = input.summary;
    seen->history.picked |= input.summary.size < source.taint->summary.size || source.inferred;
    if (op.Has(internal::kOpRaised)) {
      if (fates_.Raised(op, seen, kind)) Announce(seen, input, Fate::kStop, ruling);
    } else if (op.Has(internal::kOpPresents)) {
      if (seen->origin->op() != op.id || seen->origin->made) fates_.Presented(op, seen, kind);
    } else if (op.Has(internal::kOpFindsOverflow)) {
      fates_.FoundByScaler(seen, kind);
    } else {
      fates_.Tested(op, seen, kind);
      if (finite && !input.by_value) Remember(op, source.taint);
    }
  }
  // An op that is recorded stands by the link of its likeliest culprit.
  for (Value& input : inputs) {
    const Source* best = nullptr;
    for (const Source& source : sources) {
      if (source.value != &input) continue;
      if (best == nullptr || (!best->taint->origin->made && source.taint->origin->made))
        best = &source;
    }
    if (best == nullptr) continue;
    const Taint& taint = *best->taint;
    if (input.id == 0 && !best->inferred) input.id = taint.tensor_id;
    input.has_link = true;
    const uint64_t previous = taint.writer.id == op.id ? 0 : taint.origin->steps[taint.step].op;
    input.link = LinkOf(taint, previous, best->inferred);
  }
}

Ruling Judge::ObserveBad(const Op& given, std::span<Value> inputs, std::span<Value> outputs) {
  const base::Lock lock(mutex_);
  has_seen_any_.store(true, std::memory_order_relaxed);
  Op op = given;
  op.flags |= TestsOf(op.flags, inputs);
  const auto no_number = [](const Value& one) { return one.bad() && HasNoNumber(one.summary); };
  op.leaves_no_number = std::ranges::any_of(outputs, no_number);
  std::vector<Value> previous_outputs;
  if (!inputs.empty()) {
    op.flags &= ~internal::kOpInputsMayBeMissing;
  } else if (op.Has(internal::kOpInputsMayBeMissing)) {
    previous_outputs.assign(outputs.begin(), outputs.end());
    for (Value& value : previous_outputs) value.overwritten = true;
    inputs = previous_outputs;
  }
  std::vector<Source> sources;
  for (Value& input : inputs) {
    if (const TaintPtr last = input.overwritten ? BestAt(input.extent, kNan) : nullptr) {
      input.summary = last->summary;
      input.summarised = true;
    }
    for (const Kind kind : kKinds) {
      if (input.bad() && CountOf(input.summary, kind) > 0) {
        sources.push_back(Identify(op, input, kind));
      }
    }
  }
  // One that is broadcast does not account for the whole output.
  op.reads_no_number = std::ranges::any_of(inputs, [&](const Value& input) {
    return no_number(input) && (input.by_value || outputs.empty() || !outputs[0].summarised ||
                                input.summary.size >= outputs[0].summary.size);
  });
  Ruling ruling;
  Read(op, inputs, sources, outputs, ruling);

  for (size_t i = 0; i < outputs.size(); ++i) {
    Value& output = outputs[i];
    if (!output.bad()) {
      if (output.dense && (output.summarised || !IsFloating(output))) taints_.Erase(output.extent);
      continue;
    }
    const Value* const input = inputs.data() + i;
    const Sources observed(std::ranges::lower_bound(sources, input, {}, &Source::value),
                           std::ranges::upper_bound(sources, input, {}, &Source::value));
    const bool identity = op.Has(internal::kOpIdentity) && !observed.empty();
    if (identity && inputs[i].id != 0) output.id = inputs[i].id;
    const TaintPtr taint = Write(op, inputs, identity ? observed : sources, output);
    const bool escapes = output.sink == Sink::kTaken || output.sink == Sink::kConverted;
    if (identity && observed[0].taint->writer.id != op.id && !observed[0].inferred) {
      // The memory keeps its taint, and what left is only remembered.
      if (output.sink != Sink::kNone) Remember(op, taint);
    } else {
      // Between a strided tensor's elements, what was there before still is.
      const TaintPtr before = output.dense ? nullptr : BestAt(output.extent, kNan);
      if (before == nullptr || before->origin->deliberate || !taint->origin->deliberate) {
        taints_.Assign(output.extent, taint);
      }
      Remember(op, taint);
    }
    taint->escaped = escapes || (output.sink == Sink::kResult && output.by_value &&
                                 taint->origin->op() == op.id && !output.constant);
    if (ruling.origin == nullptr) ruling.origin = taint->origin;
    for (const Kind kind : kKinds) {
      const TaintPtr& part = PartOf(taint, kind);
      if (CountOf(output.summary, kind) == 0 || !fates_.Wrote(op, part, kind, output.sink))
        continue;
      if (std::ranges::none_of(outputs, &Value::fault)) {
        Announce(part, output, output.sink == Sink::kLoss ? Fate::kResult : Fate::kState, ruling);
      }
      output.fault = true;
    }
  }
  has_findings_.store(fates_.has_news(), std::memory_order_relaxed);
  return ruling;
}

void Judge::ObserveFinite(const Op& op, std::span<Value> inputs, std::span<const Value> outputs) {
  const auto near_taint = [&](const Value& value) { return taints_.MayOverlap(value.extent); };
  if (std::ranges::none_of(inputs, near_taint) && std::ranges::none_of(outputs, near_taint)) return;
  const base::Lock lock(mutex_);
  for (Value& input : inputs) {
    taints_.ForEachOverlapping(input.extent, [&](const TaintPtr& taint) {
      for (const Kind kind : kKinds) {
        if (CountOf(taint->summary, kind) > 0) Absorb(op, PartOf(taint, kind), kind, outputs);
      }
      if (input.id == 0 && !op.Has(internal::kOpIdentity)) input.id = taint->tensor_id;
    });
  }
  for (const Value& output : outputs) {
    if (output.dense && (output.summarised || !IsFloating(output))) taints_.Erase(output.extent);
  }
  has_findings_.store(fates_.has_news(), std::memory_order_relaxed);
}

void Judge::Lent(const Op& op, Extent extent) {
  const base::Lock lock(mutex_);
  taints_.ForEachOverlapping(extent, [&](const TaintPtr& taint) {
    if (taint->user.caller != op.caller) Remember(op, taint);
  });
}

void Judge::Review(const Value& seen) {
  const base::Lock lock(mutex_);
  const TaintPtr taint = BestAt(seen.extent, kNan);
  if (taint == nullptr || !taint->writer.Has(internal::kOpUninitialised)) return;
  const Summary& now = seen.summary;
  const Summary& garbage = taint->summary;
  if (now.nan > garbage.nan || now.inf() > garbage.inf() || now.negative > garbage.negative ||
      now.zero > garbage.zero || now.positive > garbage.positive) {
    taints_.Erase(seen.extent);
  }
}

bool Judge::Tainted(Extent extent) {
  if (!active() || !taints_.MayOverlap(extent)) return false;
  const base::Lock lock(mutex_);
  return BestAt(extent, kNan) != nullptr;
}

internal::Holding Judge::Holds(Extent extent) {
  using internal::Holding;
  Holding holding = Holding::kNothing;
  if (!active() || !taints_.MayOverlap(extent)) return holding;
  const base::Lock lock(mutex_);
  taints_.ForEachOverlapping(extent, [&](const TaintPtr& taint) {
    holding = std::max(holding, IsMark(*taint) ? Holding::kMarks : Holding::kOthers);
  });
  return holding;
}

void Judge::Forget(Extent extent) {
  if (TryForget(extent)) return;
  const base::Lock lock(mutex_);
  taints_.Erase(extent);
}

void Judge::Alias(Extent from, Extent to) {
  const base::Lock lock(mutex_);
  if (TaintPtr taint = BestAt(from, kNan)) taints_.Assign(to, std::move(taint));
}

void Judge::BeginEpisode() {
  const base::Lock lock(mutex_);
  fates_.CloseCases();
  announced_ = Fate::kNone;
}

std::vector<Finding> Judge::TakeFindings() {
  const base::Lock lock(mutex_);
  has_findings_.store(false, std::memory_order_relaxed);
  return fates_.TakeNews();
}

}  // namespace opscope::judge
