#include "submit.h"

#include <memory>
#include <thread>

#include "cuda_driver.h"
#include "device_summary.h"
#include "failure.h"
#include "kept_values.h"

namespace opscope::pytorch {
namespace {

constexpr char kDeviceFailed[] = "some PyTorch tensors were not summarised: their device failed";

// It holds no Python object, so the engine may end it without the GIL.
class StartedSummary final : public internal::LateSummary {
 public:
  explicit StartedSummary(const at::Tensor& tensor)
      : stream_(CurrentStream(tensor.device())),
        mailbox_(StartSummary(tensor)),
        size_(tensor.numel()) {}

  bool Ready() noexcept override { return mailbox_.IsFull(); }

  bool Take(internal::Summary& summary) noexcept override {
    const std::unique_ptr<StartedSummary> self(this);
    Wait();
    if (!Ready()) return false;
    summary = FinishSummary(mailbox_.numbers(), size_);
    return true;
  }

  // Returns when the summary has come, or never will.
  void Wait() noexcept {
    if (Ready()) return;
    const BesideCaptures beside;
    try {
      while (!Ready() && (IsCapturing(stream_) || !stream_.query())) std::this_thread::yield();
    } catch (const std::exception&) {
      Recorder().Unseen(kDeviceFailed);
    }
  }

 private:
  c10::Stream stream_;
  Mailbox mailbox_;
  uint64_t size_;
};

const Slot* FirstOnDevice(const Op& op) {
  for (const std::vector<Slot>* slots : {&op.outputs, &op.inputs}) {
    for (const Slot& slot : *slots) {
      if (slot.is_on_device) return &slot;
    }
  }
  return nullptr;
}

// Null if there is to be none.
StartedSummary* StartOutput(Op& op, Slot& slot) {
  const at::Tensor& tensor = slot.on_device;
  try {
    if (slot.view.data != nullptr && tensor.numel() != 0 && HasFractions(tensor) &&
        Recorder().Summarises(slot.view.dtype)) {
      const BesideCaptures beside;
      return new StartedSummary(tensor);
    }
    // torch.load() fills floating-point storage as bytes.
    if (slot.view.data != nullptr && tensor.is_contiguous()) op.turn.fresh = ExtentOf(slot.view);
  } catch (const c10::OutOfMemoryError&) {
    Recorder().Unseen("some PyTorch tensors were not summarised: their device was full");
  } catch (const c10::Error&) {
    Recorder().Unseen(kDeviceFailed);
  }
  slot.view.data = nullptr;
  return nullptr;
}

void Defer(Op& op) {
  c10::SmallVector<internal::Operand, 16> operands;
  for (Slot& input : op.inputs) {
    // Integers are not summarised, so what is known of their memory is of an earlier tensor.
    if (input.on_device.defined() && !HasFractions(input.on_device)) input.view.data = nullptr;
    if (op.turn.urgent && !input.kept.defined() &&
        ((op.flags & internal::kOpIdentity) != 0 || !IsOverwritten(input, op.outputs))) {
      input.kept = input.on_device;
    }
    operands.push_back(input.AsOperand());
  }
  for (Slot& output : op.outputs) {
    StartedSummary* late = output.is_on_device ? StartOutput(op, output) : nullptr;
    if (late != nullptr && op.waits_for_device) late->Wait();
    if (op.turn.urgent) output.kept = output.on_device;
    operands.emplace_back(output.AsOperand()).late = late;
  }
  using Operands = internal::List<internal::Operand>;
  internal::OpCall call;
  call.type = op.type;
  call.stack = op.site.stack;
  call.label = op.label;
  call.module = op.site.module;
  call.inputs = Operands(operands.data(), op.inputs.size());
  call.outputs = Operands(operands.data() + op.inputs.size(), op.outputs.size());
  call.start_ticks = op.start_ticks;
  call.end_ticks = op.end_ticks;
  call.flags = op.flags;
  call.samples = op.samples;
  std::optional<KeptValues> values;
  if (op.turn.urgent) call.values = &values.emplace(op.inputs, op.outputs);
  Engine().devices->Defer(call, op.turn);
}

void DeferForDevice(Op& op, const at::Tensor& tensor) {
  // Made after PyTorch's own thread-locals, so destroyed while they and the devices still work.
  thread_local const struct DrainAtExit {
    ~DrainAtExit() { Guarded(Drain); }
  } drain_at_exit;

  const at::DisableRecordFunctionGuard unobserved;
  const PlainDispatch plain;
  if (tensor.defined() && IsCapturing(CurrentStream(tensor.device()))) return;
  if (op.end_ticks == 0) op.end_ticks = Recorder().Now();
  Defer(op);
  if (op.waits_for_device) Engine().devices->Advance(/*wait=*/false);
}

}  // namespace

void Submit(Op& op) {
  if (internal::HasBreakpoints()) {
    const auto is_sink = [](const Slot& slot) {
      return slot.sink != internal::Sink::kNone && slot.sink < internal::Sink::kResult;
    };
    op.turn.urgent =
        MayStop(op.type, op.site, std::any_of(op.outputs.begin(), op.outputs.end(), is_sink));
  }
  if (const Slot* slot = FirstOnDevice(op)) {
    DeferForDevice(op, slot->on_device);
  } else {
    Defer(op);
  }
  op.inputs.clear();
  op.outputs.clear();
}

void Drain() { Engine().devices->Advance(/*wait=*/true); }

}  // namespace opscope::pytorch
