// The part of ThreadRecorder that saves an op's values, and stops at it.
#include <algorithm>

#include "runtime/core/op_traits.h"
#include "runtime/core/tensor/summary.h"
#include "runtime/engine/break_actions.h"
#include "runtime/engine/operands.h"
#include "runtime/engine/shielded.h"
#include "runtime/engine/thread_recorder.h"

namespace opscope::engine {

using internal::Side;
using internal::View;
using judge::Value;

class ThreadRecorder::CurrentOp final : public internal::LiveOp {
 public:
  CurrentOp(const Session& session, const Entry& entry, std::span<Value> inputs,
            std::span<Value> outputs)
      : session_(session), entry_(entry), inputs_(inputs), outputs_(outputs) {
    std::ranges::for_each(inputs, Locate);
    std::ranges::for_each(outputs, Locate);
  }

  std::string_view type() const override { return entry_.call.type->text; }
  std::string_view module() const override {
    return entry_.call.module != nullptr ? std::string_view(entry_.call.module->text) : "";
  }
  int64_t step() const override { return session_.step; }
  BreakpointError::Place place() const override {
    return PlaceOf(entry_.call.type, entry_.call.stack);
  }
  size_t count(Side side) const override { return operands(side).size(); }
  std::span<Value> operands(Side side) const { return side == Side::kInput ? inputs_ : outputs_; }

  const View* Values(Side side, size_t index) const override {
    if (const View* lent = entry_.values != nullptr ? entry_.values->Fetch(side, index) : nullptr) {
      return lent;
    }
    const Value& value = operands(side)[index];
    const View& view = *value.view;
    if (side == Side::kInput && entry_.kept != nullptr) {
      if (const View* copy = entry_.kept->CopyOf(view)) return copy;
    }
    if (value.foreign || view.dtype == DType::kUnknown) return nullptr;
    if (view.data == nullptr && ElementCount(view) != 0) return nullptr;
    const auto overwrote = [&](const Value& output) { return ShareMemory(value, output); };
    const bool may_be_gone =
        side == Side::kInput && (entry_.call.flags & internal::kOpIdentity) == 0;
    return may_be_gone && std::ranges::any_of(outputs_, overwrote) ? nullptr : &view;
  }

 private:
  const Session& session_;
  const Entry& entry_;
  const std::span<Value> inputs_;
  const std::span<Value> outputs_;
};

// `first_segment` is where the op's earlier tensors begin: they do not make room for this one.
void ThreadRecorder::Store(Value& value, const View& view, uint64_t& first_segment) {
  if (const auto stored = session_->StoreValues(view, first_segment)) {
    first_segment = std::min(first_segment, stored->segment);
    value.values = *stored;
    value.has_values = true;
  }
}

__attribute__((noinline)) void ThreadRecorder::StoreOutputs(Values inputs, Values outputs) {
  uint64_t first_segment = UINT64_MAX;
  for (const Values side : {inputs, outputs}) {
    for (const Value& value : side) {
      if (value.has_values) first_segment = std::min(first_segment, value.values.segment);
    }
  }
  for (Value& output : outputs) {
    if (!output.has_values && Readable(output)) Store(output, *output.view, first_segment);
  }
}

__attribute__((noinline)) void ThreadRecorder::KeepOrigin(const Entry& entry, Values inputs,
                                                          Values outputs,
                                                          const judge::Origin& origin) {
  constexpr size_t kMostOperands = 8;
  // What comes from outside has no operands to explain it, but in a batch its row names a sample.
  const bool telling = origin.birth == judge::Birth::kComputed ||
                       (origin.birth == judge::Birth::kOutside && has_batches_);
  if (origin.op() != entry.id || !telling) return;
  OriginValues& store = session_->origin_values();
  if (!store.Wants(origin.site) || inputs.size() + outputs.size() > kMostOperands) return;
  Shielded(false, [&] {
    const CurrentOp op(*session_, entry, inputs, outputs);
    for (const Side side : {Side::kOutput, Side::kInput}) {
      for (size_t index = 0; Value & value : op.operands(side)) {
        const View* view = op.Values(side, index++);
        const auto stored = view != nullptr && !value.has_values ? store.Keep(*view) : std::nullopt;
        if (!stored) continue;
        value.values = *stored;
        value.has_values = true;
      }
    }
    return true;
  });
}

__attribute__((noinline)) ThreadRecorder::Outcome ThreadRecorder::Save(
    const Entry& entry, Values inputs, Values outputs, BreakFilter::Verdict verdict) {
  return Shielded(Outcome::kPlain, [&] {
    const CurrentOp op(*session_, entry, inputs, outputs);
    internal::BreakTest* test = filter_->test();
    bool stop = verdict == BreakFilter::Verdict::kStop;
    if (stop || test != nullptr) {
      stop = !thrown_ && !IsRaising(config_->breaks, entry.caller) && (stop || test->Holds(op));
    }
    if (session_->failed() && !config_->breaks.debugger.empty()) return Outcome::kPlain;
    if (!stop && verdict != BreakFilter::Verdict::kSave) return Outcome::kPlain;
    uint64_t first_segment = UINT64_MAX;
    for (const Side side : {Side::kInput, Side::kOutput}) {
      for (size_t index = 0; Value & value : op.operands(side)) {
        const View* view = op.Values(side, index++);
        if (view == nullptr) continue;
        Store(value, *view, first_segment);
        if (!config_->Summarises(view->dtype) || (value.summarised && side == Side::kOutput))
          continue;
        value.summary = tensor::Summarise(*view);
        value.summarised = true;
      }
    }
    return stop ? Outcome::kStopped : Outcome::kDetailed;
  });
}

__attribute__((noinline)) void ThreadRecorder::Stop(const Entry& entry, Values inputs,
                                                    Values outputs, const judge::Origin* origin) {
  thrown_ = Shielded(std::optional<BreakpointError>(), [&] {
    return Act(*session_, CurrentOp(*session_, entry, inputs, outputs), entry.id, origin,
               entry.caller);
  });
}

__attribute__((noinline)) void ThreadRecorder::Throw() {
  throw *std::exchange(thrown_, std::nullopt);
}

}  // namespace opscope::engine
