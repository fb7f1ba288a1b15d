// The part of ThreadRecorder that tells the judge of an op, and acts on what it says.
#include <algorithm>

#include "runtime/core/op_traits.h"
#include "runtime/engine/operands.h"
#include "runtime/engine/shielded.h"
#include "runtime/engine/thread_recorder.h"

namespace opscope::engine {

using judge::Value;

__attribute__((noinline)) judge::Ruling ThreadRecorder::Follow(const Entry& entry, Values inputs,
                                                               Values outputs, bool finite) {
  std::ranges::for_each(inputs, Locate);
  std::ranges::for_each(outputs, Locate);
  const uint32_t flags = entry.call.flags;
  bool examined = !finite;
  if (finite && (flags & judge::kMayBeExamined) != 0) {
    for (Value& input : inputs) {
      if (input.by_value) Summarise(input);
    }
    examined = judge::Examines(flags, inputs);
  }
  for (size_t i = 0; examined && i < inputs.size(); ++i) {
    Value& input = inputs[i];
    if (input.summarised || (finite && !format::IsFloating(input.dtype))) continue;
    if ((flags & internal::kOpIdentity) != 0 && i < outputs.size()) {
      input.summary = outputs[i].summary;
      input.summarised = outputs[i].summarised;
    } else {
      input.overwritten = std::ranges::any_of(
          outputs, [&](const Value& output) { return ShareMemory(input, output); });
      if (!input.overwritten) Summarise(input);
    }
  }
  const auto may_be_bad = [](const Value& input) { return input.bad() || input.overwritten; };
  const bool bad = !finite || (examined && std::ranges::any_of(inputs, may_be_bad));
  if (bad) RecordUnrecorded(entry, inputs, outputs);
  const judge::Op op = OpOf(entry.call, entry.id, thread_, Sequence());
  if (bad) return session_->judge().ObserveBad(op, inputs, outputs);
  session_->judge().ObserveFinite(op, inputs, outputs);
  return {};
}

// Compiled code gets an op of its own, at the line that allocated what it wrote.
void ThreadRecorder::RecordUnrecorded(const Entry& entry, Values inputs, Values outputs) {
  const bool explained = std::ranges::any_of(inputs, &Value::bad);
  for (const Value& input : inputs) {
    Value written = input;
    if (input.overwritten && !explained && outputs.size() == 1) {
      written = outputs.front();
      written.overwritten = true;
    }
    if (!written.bad()) continue;
    const std::optional<judge::Allocation> allocation =
        session_->judge().Unexplained(written, (entry.call.flags & internal::kOpSelects) != 0);
    if (!allocation) continue;
    const internal::Extent whole = allocation->extent;
    const bool part = ElementCount(*written.view) * internal::ElementBytes(written.dtype) <
                      whole.end - whole.begin;
    const internal::OpCall call = {
        .type = names.Intern("unrecorded code"),
        .stack = allocation->stack,
        .flags = internal::kOpUnrecorded | (part ? internal::kOpReadsPart : 0U)};
    written.id = NewIds(1);
    written.sink = internal::Sink::kNone;
    const Entry own = {call, NewIds(1), entry.end_ticks, entry.caller};
    session_->judge().ObserveBad(OpOf(call, own.id, thread_, Sequence()), {}, {&written, 1});
    Append(own, {}, {&written, 1}, Outcome::kDetailed);
  }
}

__attribute__((noinline)) void ThreadRecorder::ReadOmens(const Entry& entry, Values inputs,
                                                         Values outputs) {
  if (entry.call.type == nullptr) return;
  const judge::Op op = OpOf(entry.call, entry.id, thread_, Sequence());
  for (Value& input : inputs) input.dtype = input.view->dtype;
  for (const Value& output : outputs) {
    if (!judge::MayBeOmen(output)) continue;
    if (inputs.size() == 1 && inputs[0].dtype != output.dtype && MayHaveUnderflowed(op, output)) {
      Summarise(inputs[0]);
    }
    Shielded(false, [&] {
      const judge::Omen omen = session_->omens().Observe(op, inputs, output);
      if (omen != judge::Omen::kNone) session_->AnnounceOmen(omen, op);
      return true;
    });
  }
}

// After the op's record, which the findings name.
__attribute__((noinline)) void ThreadRecorder::Conclude(const Entry& entry,
                                                        const judge::Ruling& ruling, bool finite) {
  if (!finite) session_->NoteNonFinite(/*is_fault=*/false);
  if (session_->judge().has_findings()) session_->WriteFindings();
  if (ruling.announced != nullptr) {
    session_->AnnounceFault(*ruling.origin, *ruling.announced, entry.call.label);
  }
}

void ThreadRecorder::Lent(internal::Extent extent, const internal::Stack* stack) {
  session_->judge().Lent(OpOf({.stack = stack}, 0, thread_, Sequence()), extent);
}

}  // namespace opscope::engine
