// What Python calls, through the bridge.
#include <memory>

#include "../common/link.h"
#include "observer.h"
#include "runtime/core/op_traits.h"
#include "state.h"
#include "submit.h"
#include "thread.h"

namespace opscope::pytorch {

struct OpaqueOp : Op {
  bool hides_inside = false;
  std::vector<at::Tensor> held;  // The outputs.
};

namespace {

at::Tensor TensorOf(TensorHandle handle) {
  using Pointer = c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;
  return at::Tensor(Pointer::reclaim_copy(static_cast<c10::TensorImpl*>(handle)));
}

void SetModuleFinder(ModuleFinder finder) { g_module_finder = finder; }

void WatchTensor(TensorHandle tensor, internal::Sink sink, const internal::Name* label) {
  Guarded([&] { Watch(TensorOf(tensor), {sink, label}); });
}

void ObserveTensor(const internal::Name* type, TensorHandle handle, internal::Sink sink,
                   const internal::Name* label) {
  if (!IsObserving()) return;
  OurOwnWork(t_thread, [&] {
    const at::Tensor tensor = TensorOf(handle);
    if (KindOf(tensor) != TensorKind::kReal) return;
    Op op;
    op.Reset(type, CurrentSite(t_thread), internal::kOpIdentity);
    op.label = label;
    op.AddInput(tensor);
    op.AddOutput(tensor).sink = sink;
    Submit(op);
  });
}

void MarkBadRows(const internal::View& batch, std::vector<int64_t>& samples) {
  internal::View row = batch;
  row.shape[0] = 1;
  for (int64_t& sample : samples) {
    if (!Recorder().Summarise(row).finite()) sample = ~sample;
    row.data = static_cast<const char*>(row.data) + row.byte_strides[0];
  }
}

// A batch is read only where it is known not to be finite.
void Deliver(TensorHandle handle, internal::List<int64_t> samples, bool in_order) {
  if (!IsObserving()) return;
  OurOwnWork(t_thread, [&] {
    const at::Tensor tensor = TensorOf(handle);
    if (KindOf(tensor) != TensorKind::kReal || tensor.layout() != at::kStrided) return;
    static const internal::Name* const type = Recorder().Intern("DataLoader");
    Op op;
    op.Reset(type, CurrentSite(t_thread), internal::kOpIdentity);
    op.samples.assign(samples.begin(), samples.end());
    Slot& batch = op.AddOutput(tensor);
    batch.unread = true;
    batch.is_on_device = false;
    if (!in_order || batch.view.rank == 0 || batch.view.shape[0] != int64_t(samples.size())) {
      op.flags |= internal::kOpReorders;
    } else if (tensor.is_cpu() && batch.view.data != nullptr && IsTainted(ExtentOf(batch.view))) {
      MarkBadRows(batch.view, op.samples);
    }
    op.inputs.push_back(batch);
    Submit(op);
  });
}

// A compiled graph frees and reuses its inputs as it goes, so they are judged beforehand.
void JudgeNow(Slot& input) {
  if (input.is_on_device && !HasFractions(input.on_device)) input.view.data = nullptr;
  input.on_device.reset();
  if (input.is_on_device || input.view.data == nullptr) return;
  input.summarised = !Engine().devices->IsEmpty() || IsTainted(ExtentOf(input.view));
  if (input.summarised) {
    input.summary = Recorder().Summarise(input.view);
  } else {
    input.view.data = nullptr;
  }
}

OpaqueOp* BeginOpaque(const internal::Name* type, TensorHandles inputs, bool hide_inside) {
  if (!IsObserving()) return nullptr;
  OpaqueOp* begun = nullptr;
  OurOwnWork(t_thread, [&] {
    auto op = std::make_unique<OpaqueOp>();
    op->Reset(type, CurrentSite(t_thread), internal::kOpOpaque | PhaseOf(t_thread));
    for (TensorHandle input : inputs) JudgeNow(op->AddInput(TensorOf(input)));
    op->start_ticks = Recorder().Now();
    op->hides_inside = hide_inside;
    ++t_thread.opaque_ops;
    begun = op.release();
  });
  if (begun != nullptr && hide_inside) t_thread.busy = true;
  return begun;
}

void FinishOpaque(OpaqueOp* op, TensorHandles results, TensorHandles written,
                  Inspection& inspection) {
  if (op == nullptr) return;
  OurOwnWork(t_thread, [&] {
    op->end_ticks = Recorder().Now();
    for (TensorHandle result : results) op->AddOutput(op->held.emplace_back(TensorOf(result)));
    for (TensorHandle handle : written) {
      const at::Tensor& tensor = op->held.emplace_back(TensorOf(handle));
      op->AddOutput(tensor).sink = StateOf(tensor).sink;
    }
    for (Slot& output : op->outputs) {
      if (output.is_on_device || output.view.data == nullptr ||
          !Recorder().Summarises(output.view.dtype)) {
        continue;
      }
      output.summary = Recorder().Summarise(output.view);
      output.summarised = output.readable = true;
    }
    inspection.stack = op->site.stack;
    const void** place = inspection.not_finite;
    for (const std::vector<Slot>* slots : {&op->inputs, &op->outputs}) {
      for (const Slot& slot : *slots) {
        *place++ = slot.summarised && !slot.summary.finite() ? slot.view.data : nullptr;
      }
    }
  });
}

void EndOpaque(OpaqueOp* begun, TensorHandles intact, bool replayed) {
  const std::unique_ptr<OpaqueOp> op(begun);
  if (op && op->hides_inside) t_thread.busy = false;
  if (!op || !IsObserving()) return;
  OurOwnWork(t_thread, [&] {
    const auto unseen = [](const Slot& input) { return input.view.data == nullptr; };
    if (!intact.empty()) {
      op->inputs.erase(std::remove_if(op->inputs.begin(), op->inputs.end(), unseen),
                       op->inputs.end());
    }
    for (TensorHandle handle : intact) op->AddInput(TensorOf(handle));
    if (replayed) {
      op->inputs = op->outputs;
      op->flags |= internal::kOpIdentity;
    }
    Submit(*op);
  });
}

// Linking is enough, also where there is no Python.
[[maybe_unused]] const bool g_observing = (Observe(), true);

}  // namespace

extern "C" OPSCOPE_EXPORT const Adapter opscope_torch_adapter = {
    SetModuleFinder, WatchTensor, ObserveTensor, BeginOpaque,
    FinishOpaque,    EndOpaque,   Pause,         Deliver};

}  // namespace opscope::pytorch
