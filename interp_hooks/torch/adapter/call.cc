#include "call.h"

#include <ATen/SequenceNumber.h>

#include <cmath>
#include <exception>

#include "kept_values.h"
#include "receptions.h"
#include "runtime/core/op_traits.h"
#include "state.h"
#include "submit.h"
#include "unasked.h"
#include "unwritten.h"

namespace opscope::pytorch {
namespace {

using internal::Sink;

// Under vmap or grad even an op without inputs returns a wrapper.
bool IsInsideTransform() {
  return c10::impl::tls_is_dispatch_key_included(c10::DispatchKey::FuncTorchDynamicLayerFrontMode);
}

}  // namespace

TensorKind Call::Begin(const Operator& op, const at::RecordFunction& event) {
  operator_ = &op;
  kind_ = op.rules.role == Role::kWrapper || IsInsideTransform() ? TensorKind::kWrapper
                                                                 : TensorKind::kReal;
  literals_.clear();
  // A boxed call passes its caller's whole stack.
  c10::ArrayRef<const c10::IValue> values = event.inputs();
  if (values.size() < op.arguments.size()) return TensorKind::kWrapper;
  values = values.slice(values.size() - op.arguments.size());

  const bool training = op.training_switch < 0 || !values[op.training_switch].isBool() ||
                        values[op.training_switch].toBool();
  for (size_t i = 0; i < values.size(); ++i) {
    Argument argument = op.arguments[i];
    argument.statistic &= training;
    argument.written |= argument.statistic;
    Hold(values[i], argument, kNotInList, arguments_);
  }
  is_seed_ = op.rules.role == Role::kSeed && !values.back().isNone() && !arguments_.empty() &&
             arguments_[0].tensor.requires_grad();
  if (kind_ != TensorKind::kReal) {
    arguments_.clear();
    return kind_;
  }
  exceptions_at_start_ = std::uncaught_exceptions();
  first_node_ = at::sequence_number::peek();
  site_ = {};
  if (ExpectsReceptions() && op.rules.role != Role::kReceive && !op.only_aliases) {
    for (const Held& held : arguments_) {
      if (held.read || held.written) RecordReceptions(held.tensor);
    }
  }
  if (op.rules.role != Role::kMetadata && !op.only_aliases) {
    for (const Held& held : arguments_) ReviewUnwritten(held.tensor, held.read, held.written);
  }
  if (internal::HasBreakpoints() && !op.only_aliases) KeepInputs();
  start_ticks_ = Recorder().Now();
  return kind_;
}

void Call::KeepInputs() {
  const auto is_overwritten = [&](const Held& input) {
    return input.read && std::any_of(arguments_.begin(), arguments_.end(), [&](const Held& held) {
             return held.written && held.index == input.index &&
                    StorageOf(held.tensor) == StorageOf(input.tensor);
           });
  };
  for (Held& held : arguments_) {
    const bool is_lazy = held.read && (held.tensor.is_conj() || held.tensor.is_neg());
    if (!is_lazy && !is_overwritten(held)) continue;
    if (!MayStop(operator_->type, GetSite(t_thread), /*at_sink=*/false)) return;
    held.before = CopyOf(held.tensor, held.tensor.device());
  }
}

void Call::Hold(const c10::IValue& value, Argument argument, int32_t index,
                std::vector<Held>& into) {
  if (value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    if (!tensor.defined()) return;
    kind_ = std::max(kind_, KindOf(tensor));
    if (tensor.unsafeGetTensorImpl()->is_wrapped_number() && kind_ == TensorKind::kReal &&
        tensor.scalar_type() == at::kDouble && !std::isfinite(*tensor.const_data_ptr<double>())) {
      literals_.push_back({*tensor.const_data_ptr<double>(), index});
    } else {
      into.push_back({tensor, index, argument.read, argument.written, argument.statistic});
    }
  } else if (value.isDouble()) {
    if (!std::isfinite(value.toDouble())) literals_.push_back({value.toDouble(), index});
  } else if (value.isList() && !value.isIntList()) {
    int32_t position = 0;
    for (const c10::IValue& item : value.toListRef()) Hold(item, argument, position++, into);
  }
}

void Call::HoldResults(const at::RecordFunction& event) {
  const std::vector<c10::IValue>& values = event.outputs();
  const size_t literal_count = literals_.size();
  for (size_t i = values.size() - std::min(values.size(), operator_->return_count);
       i < values.size(); ++i) {
    Hold(values[i], {}, kNotInList, results_);
  }
  literals_.resize(literal_count);
}

void Call::End(Thread& thread, const at::RecordFunction& event) {
  end_ticks_ = Recorder().Now();
  if (const uint64_t end_node = at::sequence_number::peek(); end_node != first_node_) {
    if (!thread.backward.running && g_steps.GraphExtended()) SubmitStep();
    g_forward_sites.Remember(event.threadId(), first_node_, end_node, GetSite(thread));
  }
  if (std::uncaught_exceptions() > exceptions_at_start_) {
    RecordError(thread);
  } else {
    HoldResults(event);
    if (kind_ == TensorKind::kReal) Record(thread);
  }
  arguments_.clear();
  results_.clear();
}

void Call::Record(Thread& thread) {
  const Role role = operator_->rules.role;
  const at::Tensor* first = arguments_.empty() ? nullptr : &arguments_[0].tensor;
  if (role == Role::kRandomFill) {
    thread.storage_being_initialised = first != nullptr ? StorageOf(*first) : nullptr;
  } else if (first == nullptr || StorageOf(*first) != thread.storage_being_initialised) {
    thread.storage_being_initialised = nullptr;
  }

  switch (role) {
    case Role::kMetadata:
      return;
    case Role::kAllocate:
      return RecordAllocation(thread);
    case Role::kImport:
      return RecordImport(thread);
    case Role::kExport:
      // An optimizer reads its own counters.
      if (!thread.in_optimizer && !thread.backward.running) {
        RecordIdentity(thread, operator_->type, operator_->rules.sink);
      }
      return;
    case Role::kReceive:
      for (const Held& held : arguments_) {
        if (held.written) ExpectReception(operator_->type, GetSite(thread), held.tensor);
      }
      return;
    case Role::kSeed:
      if ((is_seed_ || thread.wrapper_is_seed) && first != nullptr && first->numel() == 1 &&
          !thread.backward.running) {
        static const internal::Name* const backward = Recorder().Intern("backward");
        RecordIdentity(thread, backward, Sink::kLoss);
      }
      break;
    default:
      break;
  }
  if (!IsUnremarkable(thread)) RecordCompute(thread);
  if (role == Role::kUpdateScale && g_steps.OptimizerFinished()) SubmitStep();
}

// See Recorder::Idle().
bool Call::IsUnremarkable(const Thread& thread) const {
  constexpr uint32_t kTests = internal::kOpTestsNan | internal::kOpTestsInf | internal::kOpEquates;
  if (start_ticks_ != 0 || operator_->only_aliases || (operator_->flags & kTests) != 0 ||
      !Recorder().Idle() || !Engine().devices->IsEmpty()) {
    return false;
  }
  const auto is_finite = [](const at::Tensor& tensor) {
    Slot slot;
    Describe(tensor, slot);
    return !slot.is_on_device && Recorder().IsFinite(slot.view) && !IsTainted(ExtentOf(slot.view));
  };
  for (const Held& held : arguments_) {
    // Outside an optimizer, a write may end a step.
    if (IsOnDevice(held.tensor) ||
        (held.written && (!thread.in_optimizer || !is_finite(held.tensor))))
      return false;
  }
  for (const Held& held : results_) {
    if (!IsAlias(held) && !is_finite(held.tensor)) return false;
  }
  // Meeting a module is what makes its state known.
  if (site_.stack == nullptr && !thread.in_optimizer && !thread.backward.running) CurrentModule();
  return true;
}

// A result in an argument's storage is that argument, written in place, or else a view of it.
bool Call::IsAlias(const Held& result) const {
  const c10::StorageImpl* storage = StorageOf(result.tensor);
  return std::any_of(arguments_.begin(), arguments_.end(), [&](const Held& held) {
    return held.tensor.is_same(result.tensor) ||
           (storage != nullptr && StorageOf(held.tensor) == storage);
  });
}

void Call::RecordError(Thread& thread) {
  const bool computes = operator_->rules.role == Role::kCompute && !operator_->only_aliases &&
                        (operator_->flags & (internal::kOpPointwise | internal::kOpSelects)) == 0;
  Op& op = NewOp(thread, operator_->type, computes ? internal::kOpRaised : 0U);
  for (const Held& held : arguments_) {
    if (computes && held.read && HasFractions(held.tensor)) op.AddInput(held.tensor);
  }
  Submit(op);
}

void Call::RecordCompute(Thread& thread) {
  const auto is_alias = [&](const Held& result) { return IsAlias(result); };
  if (operator_->only_aliases) return;
  if (!operator_->rules.per_element) {
    results_.erase(std::remove_if(results_.begin(), results_.end(), is_alias), results_.end());
    return RecordElement(thread, kNotInList);
  }
  int32_t count = 0;
  for (const Held& held : arguments_) count = std::max(count, held.index + 1);
  for (int32_t index = 0; index < count; ++index) RecordElement(thread, index);
}

void Call::RecordElement(Thread& thread, int32_t index) {
  const auto belongs = [index](const auto& item) {
    return index == kNotInList || item.index == kNotInList || item.index == index;
  };
  const auto is_written = [&](const Held& held) { return held.written && belongs(held); };
  if (results_.empty() && std::none_of(arguments_.begin(), arguments_.end(), is_written)) return;

  Op& op = NewOp(thread, operator_->type, operator_->flags);
  for (const Held& held : results_) {
    if (belongs(held)) op.AddOutput(held.tensor);
  }
  for (const Held& held : arguments_) {
    if (!belongs(held)) continue;
    if (held.read) op.AddInput(held.tensor).kept = held.before;
    if (held.written) MarkSink(thread, held, op.AddOutput(held.tensor));
  }
  for (const Literal& literal : literals_) {
    if (!belongs(literal)) continue;
    Slot& input = op.inputs.emplace_back();
    internal::AssignView(input.view, &literal.value, DType::kFloat64, 0, nullptr, nullptr, 0);
    input.by_value = true;
  }
  if (operator_->rules.role == Role::kCopy || operator_->rules.role == Role::kConvert) {
    op.turn.copies = op.inputs.size() == 1 && op.inputs[0].view.dtype == op.outputs[0].view.dtype &&
                     ElementCount(op.inputs[0].view) == ElementCount(op.outputs[0].view);
    AllowForCopyToHost();
  }
  Submit(op);
}

// A copy into pinned memory may still be under way; any other has waited for the device.
void Call::AllowForCopyToHost() {
  if (op_.inputs.empty() || !op_.inputs[0].is_on_device || op_.outputs[0].is_on_device) return;
  const PlainDispatch plain;
  op_.waits_for_device = !(results_.empty() ? arguments_ : results_)[0].tensor.is_pinned();
  if (op_.waits_for_device) return;
  op_.turn.fresh = ExtentOf(op_.outputs[0].view);
  op_.outputs[0].view.data = nullptr;
}

void Call::MarkSink(const Thread& thread, const Held& held, Slot& output) {
  if (!HasFractions(held.tensor)) return;
  StateEntry state = StateOf(held.tensor);
  if (held.statistic) state.sink = Sink::kBuffer;
  if (state.sink == Sink::kNone || StorageOf(held.tensor) == thread.storage_being_initialised)
    return;
  // A checkpoint's masks arrive this way, and look like any data from outside.
  const bool loads = operator_->rules.role == Role::kCopy && op_.site.module == nullptr;
  if (state.sink == Sink::kBuffer && loads) return;
  if (state.sink == Sink::kParameter) g_steps.ParameterWritten();
  output.sink = state.sink;
  if (op_.label == nullptr) op_.label = state.label;
}

// Garbage that is not finite counts as a literal: harmless in state, yet named if it spoils a loss.
void Call::RecordAllocation(Thread& thread) {
  if (results_.empty()) return;
  Op& op = NewOp(thread, operator_->type, internal::kOpLiteral | internal::kOpUninitialised);
  Slot& output = op.AddOutput(results_[0].tensor);
  op.turn.fresh = ExtentOf(output.view);
  if (!HasFractions(results_[0].tensor) || !(output.is_on_device || MayReadAllocated(output))) {
    output.view.data = nullptr;
  } else if (!output.is_on_device) {
    output.summary = Recorder().Summarise(output.view);
    output.summarised = true;
  }
  if (output.view.data != nullptr && (output.is_on_device || !output.summary.finite())) {
    AddUnwritten(results_[0].tensor);
  }
  Submit(op);
}

void Call::RecordImport(Thread& thread) {
  if (arguments_.empty() || StorageOf(arguments_[0].tensor) == nullptr) return;
  const at::Tensor& tensor = arguments_[0].tensor;
  Op& op = NewOp(thread, operator_->type, internal::kOpIdentity);
  Slot& output = op.AddOutput(tensor);
  // torch.tensor() has filled new memory. from_numpy() borrows memory, which keeps its lineage.
  const bool is_copy = StorageOf(tensor)->resizable();
  if (!is_copy && !MayReadShared(output)) output.view.data = nullptr;
  if (is_copy) op.turn.fresh = ExtentOf(output.view);
  if (is_copy && tensor.is_cpu() && HasFractions(tensor) && MayReadAllocated(output)) {
    // Only zeros beside the non-finite values: a constant or a mask, not data.
    const internal::Summary summary = Recorder().Summarise(output.view);
    if (!summary.finite() && summary.negative + summary.positive == 0) {
      op.flags = internal::kOpLiteral;
    }
  }
  if (op.flags == internal::kOpIdentity) op.inputs.push_back(output);
  Submit(op);
}

void Call::RecordIdentity(Thread& thread, const internal::Name* type, Sink sink) {
  if (arguments_.empty() || !HasFractions(arguments_[0].tensor)) return;
  Op& op = NewOp(thread, type, internal::kOpIdentity);
  op.AddInput(arguments_[0].tensor);
  Slot& output = op.AddOutput(arguments_[0].tensor);
  output.sink = sink;
  // numpy() cannot be told from tolist(). A result that is known not to be finite is always read.
  if (ElementCount(output.view) > 1 && !output.is_on_device && !IsTainted(ExtentOf(output.view)) &&
      !MayReadShared(output)) {
    op.inputs[0].view.data = output.view.data = nullptr;
  }
  op.waits_for_device = sink != Sink::kLoss;
  Submit(op);
}

// The call's time goes to the first of its records.
Op& Call::NewOp(const Thread& thread, const internal::Name* type, uint32_t flags) {
  op_.Reset(type, GetSite(thread), flags | PhaseOf(thread));
  op_.start_ticks = std::exchange(start_ticks_, 0);
  op_.end_ticks = end_ticks_;
  return op_;
}

Site Call::GetSite(const Thread& thread) {
  if (site_.stack == nullptr) site_ = CurrentSite(thread);
  return site_;
}

void SubmitStep() {
  Op op;
  op.turn.step = g_steps.current();
  Submit(op);
}

}  // namespace opscope::pytorch
