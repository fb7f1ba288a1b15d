// The part of ThreadRecorder that lets finite ops go by under OPSCOPE_MODE=WATCH.
#include <algorithm>

#include "runtime/core/tensor/finite.h"
#include "runtime/engine/operands.h"
#include "runtime/engine/thread_recorder.h"

namespace opscope::engine {

template <typename Operands>
bool ThreadRecorder::PassesOver(const internal::OpCall& call, Operands inputs, Operands outputs) {
  // Long enough for the judge to take nothing before it for near.
  constexpr uint64_t kOpsBeforeIdling = 20;
  if (filter_ != nullptr || (call.flags & internal::kOpRaised) != 0) return false;
  judge::Judge& judge = session_->judge();
  judge::Value value;
  const auto is_tainted = [&](const auto& operand) {
    Reset(value, operand);
    return !value.by_value && judge.Tainted(ExtentOf(*value.view));
  };
  if (judge.active() &&
      (std::ranges::any_of(inputs, is_tainted) || std::ranges::any_of(outputs, is_tainted))) {
    return false;
  }
  const auto is_bad = [&](const auto& operand) {
    Reset(value, operand);
    return value.summarised ? value.bad() : Readable(value) && !tensor::IsFinite(*value.view);
  };
  for (const auto& output : outputs) {
    if (is_bad(output) ||
        session_->watch().MayWant(*call.type, format::IsFloating(value.view->dtype)))
      return false;
  }
  if ((call.flags & judge::kMayBeExamined) != 0 && std::ranges::any_of(inputs, is_bad))
    return false;
  ++passed_over_;
  if (++quiet_ops_ % kOpsBeforeIdling == 0) session_->watch().IdleIfPossible(judge, epoch_);
  kept.Clear();
  return true;
}

template bool ThreadRecorder::PassesOver(const internal::OpCall&, Tensors, Tensors);
template bool ThreadRecorder::PassesOver(const internal::OpCall&, internal::List<internal::Operand>,
                                         internal::List<internal::Operand>);

__attribute__((noinline)) bool ThreadRecorder::WatchKeeps(const Entry& entry, Values outputs,
                                                          Outcome outcome) {
  const internal::OpCall& call = entry.call;
  const judge::Site site = {call.stack, call.type};
  const auto any = [&](auto test) { return std::ranges::any_of(outputs, test); };
  if (outcome != Outcome::kPlain) {
    const bool loops =
        any([](const judge::Value& one) { return one.has_link && one.link.recirculates; });
    const bool unfollowed =
        (call.flags & internal::kOpUnfollowed) != 0 && any(std::mem_fn(&judge::Value::bad));
    session_->watch().NoteNonFinite(site, loops || unfollowed);
    quiet_ops_ = 0;
    return true;
  }
  const bool floating = any([](const judge::Value& one) { return format::IsFloating(one.dtype); });
  const bool keeps = call.samples.empty()
                         ? session_->watch().WantsFinite(
                               site, floating, any(std::mem_fn(&judge::Value::summarised)))
                         : std::ranges::min(call.samples) < 0;
  passed_over_ += keeps ? 0 : 1;
  return keeps;
}

}  // namespace opscope::engine
