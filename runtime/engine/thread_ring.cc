// The part of ThreadRecorder that writes records into its ring.
#include <algorithm>
#include <cstring>

#include "runtime/core/op_traits.h"
#include "runtime/core/tensor/summary.h"
#include "runtime/engine/operands.h"
#include "runtime/engine/thread_recorder.h"

namespace opscope::engine {
namespace {

using internal::Caller;
using internal::OpCall;
using internal::Operand;
using internal::View;
using journal::kMaxOperands;
using journal::RecordKind;
using judge::Value;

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

template <typename Operands>
void ThreadRecorder::Commit(const OpCall& call, Operands inputs, Operands outputs, Caller caller) {
  if (!TryCommitPlain(call, inputs, outputs)) CommitAny(call, inputs, outputs, caller);
}

template void ThreadRecorder::Commit(const OpCall&, Tensors, Tensors, Caller);
template void ThreadRecorder::Commit(const OpCall&, internal::List<Operand>,
                                     internal::List<Operand>, Caller);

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
