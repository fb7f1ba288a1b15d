#include "reader/store/op.h"

namespace opscope::reader {
namespace {

template <typename Ids>
void SetIds(const Ids& ids, std::vector<Value>& values) {
  if (values.size() < static_cast<size_t>(ids.size())) values.resize(ids.size());
  for (int i = 0; i < ids.size(); ++i) values[i].tensor_id = ids[i];
}

void AddDetails(const pb::Details& details, Op& op) {
  op.ordinal = details.ordinal();
  op.thread = details.thread();
  op.sequence = details.sequence();
  op.region = details.region();
  op.flags = details.flags();
  op.label = details.label();
  op.module = details.module();
  op.samples.assign(details.samples().begin(), details.samples().end());
  if (details.has_duration_ns()) op.duration_ns = details.duration_ns();
  for (const pb::TensorDetails& input : details.inputs()) op.inputs.push_back(ValueOf(input));
  for (const pb::TensorDetails& output : details.outputs()) op.outputs.push_back(ValueOf(output));
}

void AddExecution(const pb::Execution& execution, bool with_summaries, Op& op) {
  op.type = execution.op_type();
  op.graph_id = execution.graph_id();
  if (with_summaries) {
    for (const pb::TensorProto& tensor : execution.tensor_protos()) {
      op.outputs.push_back(ValueOf(execution.tensor_debug_mode(), tensor));
    }
  }
  SetIds(execution.input_tensor_ids(), op.inputs);
  SetIds(execution.output_tensor_ids(), op.outputs);
}

void AddTrace(const pb::GraphExecutionTrace& trace, const GraphTable& graphs, Op& op) {
  op.node = trace.op_name();
  op.graph_id = trace.tfdbg_context_id();
  const pb::GraphOpCreation* node = graphs.Find(op.graph_id, op.node);
  op.type = node != nullptr ? node->op_type() : op.node;
  if (op.outputs.empty()) op.outputs = {ValueOf(trace.tensor_debug_mode(), trace.tensor_proto())};
  op.outputs.front().tensor_id = trace.output_tensor_id();
  SetIds(trace.input_tensor_ids(), op.inputs);
}

}  // namespace

std::string_view OpReader::ReadRecord(OpRef ref) {
  std::optional<Cursor>& cursor = ref.file == format::kTraces ? traces_ : executions_;
  if (!cursor) cursor.emplace(process_.file(ref.file).content());
  return cursor->Record(process_.ops(ref.file).entries()[ref.index].offset).value_or("");
}

const pb::DebugEvent* OpReader::ReadEvent(OpRef ref) {
  const std::string_view record = ReadRecord(ref);
  return !record.empty() && event_.ParseFromArray(record.data(), static_cast<int>(record.size()))
             ? &event_
             : nullptr;
}

std::optional<Op> OpReader::Read(OpRef ref) {
  const OpEntry& entry = process_.ops(ref.file).entries()[ref.index];
  const pb::DebugEvent* event = ReadEvent(ref);
  if (event == nullptr) return std::nullopt;
  // Another id: the file was rewritten, and another record happens to lie there.
  if (event->details().id() != 0 && event->details().id() != entry.id) return std::nullopt;
  Op op = {ref, entry.id, ref.index, entry.site, event->wall_time(), event->step()};
  if (event->has_details()) AddDetails(event->details(), op);
  if (ref.file == format::kTraces) {
    AddTrace(event->graph_execution_trace(), process_.graphs(), op);
  } else {
    AddExecution(event->execution(), !event->has_details(), op);
  }
  return op;
}

}  // namespace opscope::reader
