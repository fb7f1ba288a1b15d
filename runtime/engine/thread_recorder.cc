#include "runtime/engine/thread_recorder.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "runtime/core/op_traits.h"
#include "runtime/core/tensor/summary.h"
#include "runtime/engine/operands.h"

namespace opscope::engine {
namespace {

using internal::Caller;
using internal::OpCall;
using internal::Operand;
using internal::View;
using journal::kMaxOperands;
using judge::Value;

// Shared by all recordings, so that an id left over from an earlier one can link to nothing.
constinit std::atomic<uint64_t> g_next_id = 1;

bool HasAddress(const Value& value) { return !value.by_value && value.view->data != nullptr; }

}  // namespace

void ThreadRecorder::Attach(std::shared_ptr<Session> session) {
  Detach();
  session_ = std::move(session);
  config_ = &session_->config();
  thread_ = session_->NewThreadNumber();
  ops_ = traces_ = regions_ = execution_ = 0;
  if (session_->breakpoints() != nullptr)
    filter_ = std::make_unique<BreakFilter>(*session_, region_);
  stores_outputs_ = config_->mode == writer::kFullTensor;
  watching_ = config_->watch;
  lane_ = session_->AcquireLane();
  plain_ =
      filter_ == nullptr && !stores_outputs_ && !watching_ && lane_ != nullptr && !lane_->shared;
  epoch_ = session_->epoch();
}

void ThreadRecorder::Detach() {
  if (lane_ != nullptr) session_->ReleaseLane(std::exchange(lane_, nullptr));
  filter_.reset();
  session_.reset();
  epoch_ = 0;
}

uint64_t ThreadRecorder::NewIds(uint64_t count) {
  if (__builtin_expect(next_id_ + count > id_limit_, 0)) {
    const uint64_t block = std::max<uint64_t>(count, 256);
    next_id_ = g_next_id.fetch_add(block, std::memory_order_relaxed);
    id_limit_ = next_id_ + block;
  }
  return std::exchange(next_id_, next_id_ + count);
}

ThreadRecorder::Values ThreadRecorder::Scratch(size_t count) {
  if (__builtin_expect(scratch_.size() < count, 0)) scratch_.resize(count + 8);
  return {scratch_.data(), count};
}

bool ThreadRecorder::Readable(const Value& value) const {
  return !value.foreign && value.view->data != nullptr && config_->Summarises(value.view->dtype);
}

void ThreadRecorder::Summarise(Value& value) const {
  if (value.summarised || value.foreign || !config_->Summarises(value.view->dtype)) return;
  if (value.view->data == nullptr && ElementCount(*value.view) != 0) return;
  new (&value.summary) internal::Summary(tensor::Summarise(*value.view));
  value.summarised = true;
}

void ThreadRecorder::Identify(Value& input, Values outputs) const {
  if (!HasAddress(input)) return;
  const auto same_place = [&](const Value& output) {
    return output.view->data == input.view->data;
  };
  const bool intact = Readable(input) && std::ranges::none_of(outputs, same_place);
  input.id = g_tensor_ids.Find(KeyOf(*input.view, intact));
}

// An input takes the id of the tensor that fills its memory. An output ends that tensor.
bool ThreadRecorder::LinkPart(const Operand& part, bool written, bool late) const {
  const internal::Extent whole = part.whole;
  if (late && part.summary == nullptr) return false;
  Value value;
  Reset(value, part);
  if (!HasAddress(value) || part.view->dtype == DType::kUnknown) return false;
  View all;
  all.data = reinterpret_cast<const void*>(whole.begin);
  all.dtype = part.view->dtype;
  all.rank = 1;
  all.byte_strides[0] = internal::ElementBytes(all.dtype);
  all.shape[0] = static_cast<int64_t>(whole.end - whole.begin) / all.byte_strides[0];
  const judge::TensorKey key = KeyOf(all, !written && Readable(value));
  const uint64_t id = g_tensor_ids.Find(key);
  if (id == 0) return false;
  written ? g_tensor_ids.Put(key, 0) : g_tensor_ids.Put(KeyOf(*part.view, Readable(value)), id);
  return !written;
}

bool ThreadRecorder::LinkParts(const OpCall& call) const {
  if ((call.flags & internal::kOpIdentity) != 0) return false;
  const bool late = (call.flags & internal::kOpLate) != 0;
  bool linked = false;
  for (const Operand& input : call.inputs)
    linked |= input.whole.end != 0 && LinkPart(input, /*written=*/false, late);
  for (const Operand& output : call.outputs) {
    if (output.whole.end != 0) LinkPart(output, /*written=*/true, late);
  }
  return linked;
}

// The inputs have the ids that could be found.
bool ThreadRecorder::Finish(const Entry& entry, Values inputs, Values outputs) {
  bool finite = true;
  bool ominous = false;
  uint64_t next_id = NewIds(outputs.size());
  for (Value& output : outputs) {
    Summarise(output);
    output.id = next_id++;
    output.dtype = output.view->dtype;
    finite = finite && !output.bad();
    ominous |= judge::MayBeOmen(output);
  }
  const size_t observed =
      (entry.call.flags & internal::kOpIdentity) != 0 ? std::min(inputs.size(), outputs.size()) : 0;
  judge::Ruling ruling;
  const bool followed =
      !finite || session_->judge().active() || (entry.call.flags & judge::kMayBeExamined) != 0;
  Outcome outcome = Outcome::kPlain;
  if (__builtin_expect(followed, 0)) {
    ruling = Follow(entry, inputs, outputs, finite);
    if (!finite || std::ranges::any_of(inputs, &Value::has_link)) outcome = Outcome::kDetailed;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    Value& input = inputs[i];
    if (__builtin_expect(input.id == 0, 0)) {
      input.id = i < observed ? outputs[i].id : NewIds(1);
      if (HasAddress(input)) g_tensor_ids.Put(KeyOf(*input.view, Readable(input)), input.id);
    }
    if (i < observed) outputs[i].id = input.id;
  }
  for (const Value& output : outputs) {
    if (HasAddress(output)) g_tensor_ids.Put(KeyOf(*output.view, Readable(output)), output.id);
  }
  if (__builtin_expect(filter_ != nullptr, 0)) {
    const auto verdict = filter_->Judge(entry.call, entry.end_ticks, outputs, finite);
    if (verdict != BreakFilter::Verdict::kPass || filter_->test() != nullptr) {
      outcome = std::max(outcome, Save(entry, inputs, outputs, verdict));
    }
  }
  if (__builtin_expect(stores_outputs_, 0)) StoreOutputs(inputs, outputs);
  if (__builtin_expect(ruling.origin != nullptr, 0))
    KeepOrigin(entry, inputs, outputs, *ruling.origin);
  if (__builtin_expect(!watching_, 1) || WatchKeeps(entry, outputs, outcome)) {
    __builtin_expect(std::max(inputs.size(), outputs.size()) <= kMaxOperands, 1)
        ? Append(entry, inputs, outputs, outcome)
        : AppendInParts(entry, inputs, outputs, outcome);
  }
  if (__builtin_expect(ominous && finite && !watching_, 0)) ReadOmens(entry, inputs, outputs);
  if (__builtin_expect(followed, 0)) Conclude(entry, ruling, finite);
  if (__builtin_expect(outcome == Outcome::kStopped, 0))
    Stop(entry, inputs, outputs, ruling.origin.get());
  return finite;
}

template <typename Operands>
void ThreadRecorder::CommitAny(const OpCall& call, Operands given_inputs, Operands given_outputs,
                               Caller caller) {
  const uint64_t end_ticks = call.end_ticks != 0 ? call.end_ticks : base::Ticks();
  const Values values = Scratch(given_inputs.size() + given_outputs.size());
  const Values inputs = values.first(given_inputs.size());
  const Values outputs = values.last(given_outputs.size());
  const bool identity = (call.flags & internal::kOpIdentity) != 0;
  for (size_t i = 0; i < outputs.size(); ++i) Reset(outputs[i], given_outputs[i]);
  for (size_t i = 0; i < inputs.size(); ++i) {
    Reset(inputs[i], given_inputs[i]);
    if ((call.flags & internal::kOpLate) != 0) inputs[i].foreign = true;
    Identify(inputs[i], identity ? Values() : outputs);
  }
  Finish({call, NewIds(1), end_ticks, caller, call.values, nullptr, nullptr, 0, &kept}, inputs,
         outputs);
  kept.Clear();
  ThrowIfStopped();
}

template void ThreadRecorder::CommitAny(const OpCall&, Tensors, Tensors, Caller);
template void ThreadRecorder::CommitAny(const OpCall&, internal::List<Operand>,
                                        internal::List<Operand>, Caller);

// A check reads its value whatever the settings say, since the host wants the answer.
bool ThreadRecorder::Check(const OpCall& call, const Operand& operand, Caller caller) {
  const Values values = Scratch(2);
  Reset(values[0], operand);
  Reset(values[1], operand);
  Identify(values[0], {});
  Value& checked = values[1];
  checked.sink = internal::Sink::kCheck;
  const View& view = *operand.view;
  if (!checked.summarised && view.data != nullptr && view.dtype != DType::kUnknown) {
    checked.summary = tensor::Summarise(view);
    checked.summarised = true;
  }
  const bool unread = !checked.summarised && !HasValues(view);
  if (unread)
    session_->NoteUnseen(
        absl::StrCat("the check \"", call.label->text, "\" could not read its value"));
  const bool finite = !checked.bad();
  if (config_->summarised.none()) {
    checked.summarised = values[0].summarised = false;
    checked.fault = !finite;
  }
  Finish({call, NewIds(1), base::Ticks(), caller}, values.first(1), values.last(1));
  ThrowIfStopped();
  return finite && !unread;
}

internal::OpenOp* ThreadRecorder::Begin(const OpCall& call, const internal::GraphDefinition* graph,
                                        Tensors inputs) {
  std::unique_ptr<internal::OpenOp> op;
  if (spare_ops_.empty()) {
    op = std::make_unique<internal::OpenOp>();
  } else {
    op = std::move(spare_ops_.back());
    spare_ops_.pop_back();
  }
  if (op->views.size() < inputs.size()) op->views.resize(inputs.size());
  op->inputs.resize(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    Value& input = op->inputs[i];
    CopyView(ViewOf(inputs[i]), op->views[i]);
    Reset(input, op->views[i]);
    Identify(input, {});
    Summarise(input);
    input.foreign = true;  // It may be gone by the end.
  }
  op->kept.Clear();
  if (MaySave(call, /*at_sink=*/false)) {
    for (const Tensor& input : inputs) op->kept.Keep(ViewOf(input));
  }
  op->call = call;
  op->graph = graph;
  op->epoch = epoch_;
  op->id = NewIds(1);
  op->outer_execution = execution_;
  if (graph != nullptr) execution_ = op->id;
  op->call.start_ticks = base::Ticks();
  if (graph != nullptr) node_start_ticks_ = op->call.start_ticks;
  return op.release();
}

void ThreadRecorder::Finish(std::unique_ptr<internal::OpenOp> op, Tensors given_outputs,
                            uint64_t end_ticks, Caller caller) {
  constexpr size_t kMaxSpareOps = 16;
  const Values outputs = Scratch(given_outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) Reset(outputs[i], given_outputs[i]);
  const Entry entry = {.call = op->call,
                       .id = op->id,
                       .end_ticks = end_ticks,
                       .caller = caller,
                       .graph = op->graph,
                       .kept = &op->kept};
  op->graph == nullptr ? void(Finish(entry, op->inputs, outputs))
                       : FinishRun(entry, op->inputs, outputs);
  if (spare_ops_.size() < kMaxSpareOps) spare_ops_.push_back(std::move(op));
  ThrowIfStopped();
}

const internal::RegionPath* ThreadRecorder::EnterRegion(std::string_view name) {
  const internal::RegionPath* path = names.Child(region_, names.Intern(name, NameKind::kRegion));
  if (path == nullptr || !session_->Affords(path)) {
    session_->Note(
        "There were too many different regions: the later ones count as the region around them.");
    return nullptr;
  }
  session_->Define(path);
  return region_ = path;
}

}  // namespace opscope::engine
