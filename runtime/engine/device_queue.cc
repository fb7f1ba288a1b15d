// Holds ops back until their summaries have come from a device.
#include <pthread.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <vector>

#include "runtime/core/op_traits.h"
#include "runtime/engine/device_memory.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/operands.h"

namespace opscope::engine {
namespace {

using internal::Operand;

constexpr size_t kMaxWaitingOps = 4096;

// An op that needs nothing of its source's any more.
class WaitingOp {
 public:
  WaitingOp(const internal::OpCall& call, const internal::Turn& turn)
      : call_(call),
        turn_(turn),
        slots_(call.inputs.size() + call.outputs.size()),
        samples_(call.samples.begin(), call.samples.end()) {
    operands_.assign(call.inputs.begin(), call.inputs.end());
    operands_.insert(operands_.end(), call.outputs.begin(), call.outputs.end());
    for (size_t i = 0; i < operands_.size(); ++i) {
      CopyView(*operands_[i].view, slots_[i].view);
      operands_[i].view = &slots_[i].view;
      if (operands_[i].summary != nullptr) Set(i, operands_[i].summary);
    }
    if (call_.end_ticks == 0) call_.end_ticks = base::Ticks();
  }

  bool HasLateSummary() const { return std::ranges::any_of(operands_, &Operand::late); }

  bool IsReady() const {
    return std::ranges::all_of(operands_, [](const Operand& operand) {
      return operand.late == nullptr || operand.late->Ready();
    });
  }

  // Later, the host's memory may be gone. What the op has overwritten is never read.
  void SummariseOnHost() {
    if (!turn_.urgent) call_.flags |= internal::kOpLate;
    bool in_doubt = (call_.flags & judge::kMayBeExamined) != 0;
    for (size_t i = operands_.size(); i-- > 0;) {
      const Operand& operand = operands_[i];
      const bool is_output = i >= call_.inputs.size();
      const auto overwrites = [&](const Operand& output) {
        return Overlap(ExtentOf(*operand.view), ExtentOf(*output.view));
      };
      if (!operand.on_device && !operand.unread && operand.summary == nullptr &&
          operand.view->data != nullptr &&
          (is_output || (in_doubt && std::ranges::none_of(outputs(), overwrites)))) {
        const bool wanted = TheRecorder().Summarises(operand.view->dtype);
        if (wanted) slots_[i].summary = SummaryOf(*operand.view);
        Set(i, wanted ? &slots_[i].summary : nullptr);
      }
      in_doubt |= is_output && (operand.late != nullptr ||
                                (operand.summary != nullptr && !operand.summary->finite()));
    }
  }

  // Waits for its summaries, and brings `memory` up to date.
  void Resolve(DeviceMemory& memory) {
    const size_t input_count = call_.inputs.size();
    for (size_t i = input_count; i < operands_.size(); ++i) {
      if (internal::LateSummary* late = std::exchange(operands_[i].late, nullptr)) {
        Set(i, late->Take(slots_[i].summary) ? &slots_[i].summary : nullptr);
      }
    }
    memory.Forget(turn_.fresh);
    for (size_t i = 0; i < input_count; ++i) {
      const internal::Extent extent = ExtentOf(slots_[i].view);
      // A copy shows what its input holds, even if no recorded op has written that.
      const bool shown = turn_.copies || (call_.flags & internal::kOpIdentity) != 0;
      if (!operands_[i].on_device) continue;
      Set(i, shown && i < outputs().size() && outputs()[i].summary != nullptr
                 ? outputs()[i].summary
                 : memory.Read(extent, TheMemory().Tainted(extent)));
    }
    for (const Operand& output : outputs()) {
      if (output.on_device && output.summary != nullptr) {
        memory.Write(ExtentOf(*output.view), *output.summary);
      }
    }
  }

  void Commit() {
    if (turn_.step >= 0) TheRecorder().SetStep(turn_.step);
    if (turn_.fresh.begin != turn_.fresh.end) TheMemory().Forget(turn_.fresh);
    const size_t first_output = call_.inputs.size();
    const internal::Summary* first = outputs().empty() ? nullptr : outputs().front().summary;
    if (call_.type == nullptr && first != nullptr) {
      const judge::Value seen = {.extent = ExtentOf(slots_[first_output].view), .summary = *first};
      WithSession([&](Session& session) { session.judge().Review(seen); });
    }
    // Finite garbage is not worth a summary that differs in each run.
    if ((call_.flags & internal::kOpUninitialised) != 0 && first != nullptr && first->finite()) {
      Set(first_output, nullptr);
    }
    call_.inputs = internal::List<Operand>(operands_.data(), first_output);
    call_.outputs = internal::List<Operand>(outputs().data(), outputs().size());
    call_.samples = samples_;
    TheRecorder().Commit(call_);
  }

 private:
  struct Slot {
    internal::View view;
    internal::Summary summary;
  };

  std::span<const Operand> outputs() const {
    return std::span(operands_).subspan(call_.inputs.size());
  }

  // Without a summary, the operand loses its address, so that nothing reads it.
  void Set(size_t index, const internal::Summary* summary) {
    Slot& slot = slots_[index];
    if (summary != nullptr) slot.summary = *summary;
    if (summary == nullptr) slot.view.data = nullptr;
    operands_[index].summary = summary != nullptr ? &slot.summary : nullptr;
  }

  internal::OpCall call_;
  internal::Turn turn_;
  std::vector<Slot> slots_;
  std::vector<int64_t> samples_;
  std::vector<Operand> operands_;  // The inputs, then the outputs.
};

class EngineDeviceQueue final : public internal::DeviceQueue {
 public:
  EngineDeviceQueue() {
    // A child cannot use its parent's devices, not even to free what waits here.
    pthread_atfork(nullptr, nullptr, [] {
      auto& queue = static_cast<EngineDeviceQueue&>(TheDeviceQueue());
      queue.state_ = new State(queue.state_);
      queue.empty_ = true;
    });
  }

  void Defer(const internal::OpCall& call, const internal::Turn& turn) noexcept override {
    const auto on_device = [](const Operand& operand) { return operand.on_device; };
    const bool waits = !IsEmpty() || std::ranges::any_of(call.inputs, on_device) ||
                       std::ranges::any_of(call.outputs, on_device);
    if (!waits && turn.step < 0 && call.type != nullptr &&
        (call.flags & internal::kOpUninitialised) == 0) {
      if (turn.fresh.begin != turn.fresh.end) TheMemory().Forget(turn.fresh);
      return TheRecorder().Commit(call);
    }
    std::optional<WaitingOp> op;
    if (!Shielded(false, [&] { return Enqueue(op.emplace(call, turn), waits, turn.urgent); }))
      return;
    op->Commit();  // It may stop, which must not happen under our lock.
  }

  bool IsEmpty() noexcept override { return empty_.load(std::memory_order_acquire); }

  void Advance(bool wait) noexcept override {
    Shielded(false, [&] {
      const std::lock_guard lock(state_->mutex);
      if (!IsEmpty()) CommitUntil(wait ? 0 : kMaxWaitingOps);
      return true;
    });
  }

 private:
  struct State {
    explicit State(const State* before_fork = nullptr) : inherited(before_fork) {}

    const State* inherited;  // Held, so that no leak checker of the host's reports it.
    std::mutex mutex;
    std::deque<WaitingOp> waiting;
    DeviceMemory memory;
  };

  // Returns whether the op is left for the caller to commit.
  bool Enqueue(WaitingOp& op, bool waits, bool urgent) {
    if (!waits) return true;
    op.SummariseOnHost();
    const std::lock_guard lock(state_->mutex);
    CommitUntil(urgent ? 0 : kMaxWaitingOps);
    if (urgent) {
      op.Resolve(state_->memory);
      return true;
    }
    // A summary that has only just been started is not looked for.
    const bool has_started = op.HasLateSummary();
    state_->waiting.push_back(std::move(op));
    empty_ = false;
    if (!has_started) CommitUntil(kMaxWaitingOps);
    return false;
  }

  // Commits the ops that are ready, and waits for more until only `keep` are left.
  void CommitUntil(size_t keep) {
    std::deque<WaitingOp>& waiting = state_->waiting;
    while (waiting.size() > keep || (!waiting.empty() && waiting.front().IsReady())) {
      waiting.front().Resolve(state_->memory);
      waiting.front().Commit();
      waiting.pop_front();
    }
    empty_ = waiting.empty();
  }

  State* state_ = new State;
  std::atomic<bool> empty_ = true;
};

}  // namespace

internal::DeviceQueue& TheDeviceQueue() {
  static auto& queue = *new EngineDeviceQueue;
  return queue;
}

}  // namespace opscope::engine
