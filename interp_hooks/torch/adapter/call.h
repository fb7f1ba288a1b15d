// One call of an operator, from its start to its record.
#pragma once

#include <vector>

#include "op.h"
#include "operators.h"
#include "thread.h"

namespace opscope::pytorch {

class Call {
 public:
  // Keeps the arguments, which the event lends only now. Returns the most special of their kinds;
  // unless that is kReal, the call is over.
  TensorKind Begin(const Operator& op, const at::RecordFunction& event);

  void End(Thread& thread, const at::RecordFunction& event);

  // Whether it is the ones_like() with which backward() starts from a loss.
  bool is_seed() const { return is_seed_; }

 private:
  static constexpr int32_t kNotInList = -1;

  struct Held {
    at::Tensor tensor;
    int32_t index;  // In a list of tensors.
    bool read;
    bool written;
    bool statistic;
    at::Tensor before{};  // For a breakpoint: a copy, if its memory will not show its values.
  };

  struct Literal {
    double value;
    int32_t index;
  };

  void Hold(const c10::IValue& value, Argument argument, int32_t index, std::vector<Held>& into);
  void KeepInputs();
  void HoldResults(const at::RecordFunction& event);

  void Record(Thread& thread);
  bool IsUnremarkable(const Thread& thread) const;
  bool IsAlias(const Held& result) const;
  void RecordError(Thread& thread);
  void RecordCompute(Thread& thread);
  void RecordElement(Thread& thread, int32_t index);
  void AllowForCopyToHost();
  void RecordAllocation(Thread& thread);
  void RecordImport(Thread& thread);
  void RecordIdentity(Thread& thread, const internal::Name* type, internal::Sink sink);
  void MarkSink(const Thread& thread, const Held& held, Slot& output);

  Op& NewOp(const Thread& thread, const internal::Name* type, uint32_t flags);
  Site GetSite(const Thread& thread);

  const Operator* operator_ = nullptr;
  std::vector<Held> arguments_;
  std::vector<Held> results_;
  std::vector<Literal> literals_;  // The scalar arguments that are not finite.
  TensorKind kind_ = TensorKind::kReal;
  bool is_seed_ = false;
  int exceptions_at_start_ = 0;
  uint64_t first_node_ = 0;
  uint64_t start_ticks_ = 0;
  uint64_t end_ticks_ = 0;
  Site site_;
  Op op_;
};

// Tells the engine of the step that g_steps has just begun.
void SubmitStep();

}  // namespace opscope::pytorch
