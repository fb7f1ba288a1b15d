#include "runtime/engine/thread_recorder.h"

#include <algorithm>
#include <cstring>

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
using journal::RecordKind;
using judge::Value;

// Shared by all recordings, so that an id left over from an earlier one can link to nothing.
constinit std::atomic<uint64_t> g_next_id = 1;
constinit judge::TensorIds g_tensor_ids;

bool HasAddress(const Value& value) { return !value.by_value && value.view->data != nullptr; }

// For plain x86-64 the builtin only fetches a shared copy, which a store must still take over.
void PrefetchToWrite(const char* line) {
#ifdef __x86_64__
  asm volatile("prefetchw (%0)" : : "r"(line));
#else
  __builtin_prefetch(line, /*write=*/1);
#endif
}

// The writer's core last had these lines.
void PrefetchAfter(const char* record) {
  constexpr size_t kAhead = 1024;
  constexpr size_t kUsualRecordBytes = 256;
#pragma GCC unroll 4
  for (size_t line = 0; line < kUsualRecordBytes; line += 64)
    PrefetchToWrite(record + kAhead + line);
}

const View& ViewIn(const Tensor& tensor) { return ViewOf(tensor); }
const View& ViewIn(const Operand& operand) { return *operand.view; }
bool IsByValue(const Tensor& /*tensor*/) { return false; }
bool IsByValue(const Operand& operand) { return operand.by_value; }
// Whether it is only a view.
bool IsPlain(const Tensor& /*tensor*/) { return true; }
bool IsPlain(const Operand& operand) {
  return operand.summary == nullptr && !operand.unread && operand.sink != internal::Sink::kLoss;
}
internal::Sink SinkOf(const Tensor& /*tensor*/) { return internal::Sink::kNone; }
internal::Sink SinkOf(const Operand& operand) { return operand.sink; }

template <typename T>
char* Put(char* out, const T& value) {
  std::memcpy(out, &value, sizeof value);
  return out + sizeof value;
}

char* PutTensor(char* out, const Value& value) {
  const View& view = *value.view;
  const int bits =
      (value.summarised ? journal::kHasSummary : 0) | (value.has_link ? journal::kHasLink : 0) |
      (value.has_values ? journal::kHasValues : 0) | (value.fault ? journal::kIsFault : 0);
  new (out) journal::TensorRecord{value.id, view.dtype, static_cast<uint8_t>(view.rank),
                                  static_cast<uint8_t>(bits), static_cast<uint8_t>(value.sink)};
  out += sizeof(journal::TensorRecord);
  for (int axis = 0; axis < view.rank; ++axis) out = Put(out, view.shape[axis]);
  if (value.summarised) out = Put(out, value.summary);
  if (value.has_link) out = Put(out, value.link);
  return value.has_values ? Put(out, value.values) : out;
}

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

// `write` gets room for `bytes` and returns the end of what it used.
template <typename Write>
bool ThreadRecorder::WithRoom(size_t bytes, const Write& write) {
  if (lane_ == nullptr || session_->failed()) return false;
  std::unique_lock lock(lane_->mutex, std::defer_lock);
  if (__builtin_expect(lane_->shared, 0)) lock.lock();
  char* start = lane_->ring.TryReserve(bytes);
  if (__builtin_expect(start == nullptr, 0)) {
    if (!session_->MakeRoom(*lane_, bytes)) return false;
    start = lane_->ring.TryReserve(bytes);
  }
  const auto used = static_cast<uint32_t>(write(start) - start);
  Put(start, used);
  lane_->ring.Commit(used);
  PrefetchAfter(start);
  return true;
}

// Of an op without operands.
journal::OpRecord ThreadRecorder::RecordOf(const OpCall& call, uint64_t id, uint64_t end_ticks) {
  Session& session = *session_;
  return {.timed = {.head = {0, RecordKind::kOp},
                    .end_ticks = end_ticks,
                    .start_ticks = call.start_ticks,
                    .sequence = ops_,
                    .step = session.step.load(std::memory_order_relaxed),
                    .thread = thread_,
                    .region = session.Define(region_)},
          .id = id,
          .execution_id = execution_,
          .type = session.Define(call.type),
          .stack = session.Define(call.stack),
          .label = session.Define(call.label),
          .module = session.Define(call.module),
          .flags = call.flags};
}

// What CommitAny() does for the usual small op, whose one output is finite and far from any value
// that is not, in a third of the instructions. If it returns false it has changed nothing.
template <typename Operands>
bool ThreadRecorder::TryCommitPlain(const OpCall& call, Operands inputs, Operands outputs) {
  constexpr uint32_t kUnusual = judge::kMayBeExamined | internal::kOpIdentity | internal::kOpLate;
  constexpr size_t kMostInputs = 8;
  constexpr uint64_t kLargestSize = 4096;  // A larger one must not be summarised twice.
  if (!plain_ || (call.flags & kUnusual) != 0 || outputs.size() != 1 ||
      inputs.size() > kMostInputs || !session_->Defines(call.stack) || !IsPlain(outputs[0])) {
    return false;
  }
  const View& output = ViewIn(outputs[0]);
  if (output.data == nullptr || !config_->Summarises(output.dtype) ||
      ElementCount(output) > kLargestSize) {
    return false;
  }
  const judge::Judge& judge = session_->judge();
  const bool may_be_tainted = judge.active();
  for (const auto& input : inputs) {
    if (!IsPlain(input) || (may_be_tainted && judge.MayBeTainted(ExtentOf(ViewIn(input)))))
      return false;
  }
  char* const start = lane_->ring.TryReserve(journal::MaxOpBytes(kMostInputs, 1));
  if (start == nullptr || (may_be_tainted && judge.MayBeTainted(ExtentOf(output)))) return false;
  const uint64_t end_ticks = call.end_ticks != 0 ? call.end_ticks : base::Ticks();

  char* const input_ids = start + sizeof(journal::OpRecord);
  char* const tensor = input_ids + inputs.size() * sizeof(uint64_t);
  char* out = tensor + sizeof(journal::TensorRecord);
  for (int axis = 0; axis < output.rank; ++axis) out = Put(out, output.shape[axis]);
  const auto& summary = *new (out) internal::Summary(tensor::Summarise(output));
  if (!summary.finite() || judge::HasOminousRange(summary, output.dtype)) return false;

  const uint64_t id = NewIds(2);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const View& view = ViewIn(inputs[i]);
    uint64_t input_id = 0;
    if (!IsByValue(inputs[i]) && view.data != nullptr) {
      const judge::TensorKey key = KeyOf(view, config_->Summarises(view.dtype));
      input_id = g_tensor_ids.Find({key.place, view.data != output.data ? key.content : 0});
      if (input_id == 0) g_tensor_ids.Put(key, input_id = NewIds(1));
    }
    Put(input_ids + i * sizeof input_id, input_id != 0 ? input_id : NewIds(1));
  }
  if (!IsByValue(outputs[0])) g_tensor_ids.Put(KeyOf(output, true), id + 1);
  new (tensor)
      journal::TensorRecord{id + 1, output.dtype, static_cast<uint8_t>(output.rank),
                            journal::kHasSummary, static_cast<uint8_t>(SinkOf(outputs[0]))};
  const auto bytes = static_cast<uint32_t>(out + sizeof summary - start);
  auto& record = *new (start) journal::OpRecord(RecordOf(call, id, end_ticks));
  record.timed.head = {bytes, RecordKind::kOp, static_cast<uint8_t>(inputs.size()), 1, 0};
  lane_->ring.Commit(bytes);
  ++ops_;
  PrefetchAfter(start);
  return true;
}

void ThreadRecorder::Append(const Entry& entry, Values inputs, Values outputs, Outcome outcome) {
  Session& session = *session_;
  const OpCall& call = entry.call;
  const bool trace = entry.node != nullptr;
  uint64_t& sequence = trace ? traces_ : ops_;
  const Values detailed = outcome == Outcome::kPlain ? Values() : inputs;
  const bool new_stack = !session.Defines(call.stack);
  journal::OpRecord record = RecordOf(call, entry.id, entry.end_ticks);
  record.timed.head = {0, trace ? RecordKind::kTrace : RecordKind::kOp,
                       static_cast<uint8_t>(inputs.size()), static_cast<uint8_t>(outputs.size()),
                       static_cast<uint8_t>(detailed.size())};
  record.timed.sequence = sequence;
  if (trace) record.type = session.Define(entry.node);
  record.graph = trace ? entry.slot : session.Define(entry.graph);
  if (outcome == Outcome::kStopped) record.flags |= internal::kOpStopped;
  const size_t samples = call.samples.size() <= journal::kMaxSamples ? call.samples.size() : 0;
  const size_t bytes =
      journal::MaxOpBytes(inputs.size(), outputs.size()) + samples * sizeof(int64_t);
  const bool written = WithRoom(bytes, [&](char* out) {
    out = Put(out, record);
    for (const Value& input : inputs) out = Put(out, input.id);
    for (const Value& output : outputs) out = PutTensor(out, output);
    for (const Value& input : detailed) out = PutTensor(out, input);
    for (size_t i = 0; i < samples; ++i) out = Put(out, call.samples[i]);
    return out;
  });
  if (written) {
    ++sequence;
  } else {
    session.CountDropped();
  }
  has_batches_ |= samples != 0;
  if (__builtin_expect(new_stack, 0)) session.SecureSources();
}

// The parts have the same id, so links hold. The inputs that explain most come first.
__attribute__((noinline)) void ThreadRecorder::AppendInParts(const Entry& entry, Values inputs,
                                                             Values outputs, Outcome outcome) {
  session_->Note("An op with over 128 outputs counts as several, and only 128 inputs are listed.");
  std::vector<Value> sorted;
  if (inputs.size() > kMaxOperands) {
    sorted.assign(inputs.begin(), inputs.end());
    inputs = sorted;
    std::stable_partition(inputs.begin(), inputs.end(), std::mem_fn(&Value::bad));
    inputs = inputs.first(kMaxOperands);
  }
  OpCall call = entry.call;
  const Entry part = {call,    entry.id,    entry.end_ticks, entry.caller,
                      nullptr, entry.graph, entry.node,      entry.slot};
  do {
    const size_t count = std::min(outputs.size(), kMaxOperands);
    Append(part, inputs, outputs.first(count), outcome);
    call.start_ticks = 0;  // The first part has all the time.
    outputs = outputs.subspan(count);
  } while (!outputs.empty());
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
void ThreadRecorder::Commit(const OpCall& call, Operands inputs, Operands outputs, Caller caller) {
  if (!TryCommitPlain(call, inputs, outputs)) CommitAny(call, inputs, outputs, caller);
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

template void ThreadRecorder::Commit(const OpCall&, Tensors, Tensors, Caller);
template void ThreadRecorder::Commit(const OpCall&, internal::List<Operand>,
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

void ThreadRecorder::AppendRegion(const internal::OpenRegion& region, uint64_t end_ticks) {
  const uint32_t path = session_->Define(region.path);
  WithRoom(sizeof(journal::TimedRecord), [&](char* out) {
    new (out) journal::TimedRecord{.head = {0, RecordKind::kRegion},
                                   .end_ticks = end_ticks,
                                   .start_ticks = region.start_ticks,
                                   .sequence = regions_++,
                                   .step = session_->step.load(std::memory_order_relaxed),
                                   .thread = thread_,
                                   .region = path};
    return out + sizeof(journal::TimedRecord);
  });
}

}  // namespace opscope::engine
