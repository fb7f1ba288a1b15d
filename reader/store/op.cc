#include "reader/store/op.h"

#include "runtime/core/format/wire_reader.h"

namespace opscope::reader {
namespace {

using format::WireReader;

// Fills a list from its start, over the values that it had.
class Refill {
 public:
  explicit Refill(std::vector<Value>& values) : values_(values) {}
  Refill(const Refill&) = delete;
  Refill& operator=(const Refill&) = delete;
  ~Refill() { values_.resize(used_); }

  bool empty() const { return used_ == 0; }

  Value& Next() {
    if (used_ == values_.size()) values_.emplace_back();
    return values_[used_++];
  }

  // Ids come after the values, and may outnumber them.
  void AddId(int64_t id) {
    if (ids_ == used_) {
      if (Value& value = Next(); value.shape || value.health != Health::kUnknown || value.size) {
        value = Value();
      }
    }
    values_[ids_++].tensor_id = id;
  }

 private:
  std::vector<Value>& values_;
  size_t used_ = 0;
  size_t ids_ = 0;
};

class OpParser {
 public:
  explicit OpParser(Op& op) : op_(op), inputs_(op.inputs), outputs_(op.outputs) {
    op.ordinal = op.ref.index;
    op.wall_time = 0;
    op.step = 0;
    op.sequence = op.thread = op.region = op.flags = 0;
    op.duration_ns.reset();
    for (std::string* text : {&op.label, &op.module, &op.node, &op.graph_id}) text->clear();
    op.samples.clear();
  }

  bool Parse(std::string_view record) {
    using Event = pb::DebugEvent;
    std::string_view body;
    WireReader field(record);
    while (field.Next()) {
      if (field.number() == Event::kWallTimeFieldNumber) op_.wall_time = field.real();
      if (field.number() == Event::kStepFieldNumber)
        op_.step = static_cast<int64_t>(field.integer());
      if (field.number() == Event::kDetailsFieldNumber) ParseDetails(field.bytes());
      if (field.number() == Event::kExecutionFieldNumber ||
          field.number() == Event::kGraphExecutionTraceFieldNumber) {
        body = field.bytes();
      }
    }
    op_.ref.file == format::kTraces ? ParseTrace(body) : ParseExecution(body);
    return ok_ && field.ok() && !record.empty();
  }

 private:
  void ParseDetails(std::string_view details) {
    using Details = pb::Details;
    has_details_ = true;
    op_.ordinal = 0;
    WireReader field(details);
    while (field.Next()) {
      const uint64_t number = field.integer();
      switch (field.number()) {
        // clang-format off
        case Details::kOrdinalFieldNumber: op_.ordinal = number; break;
        case Details::kThreadFieldNumber: op_.thread = number; break;
        case Details::kSequenceFieldNumber: op_.sequence = number; break;
        // With another id, the file was rewritten and another record happens to lie there.
        case Details::kIdFieldNumber: ok_ &= number == op_.id; break;
        case Details::kRegionFieldNumber: op_.region = number; break;
        case Details::kDurationNsFieldNumber: op_.duration_ns = number; break;
        case Details::kLabelFieldNumber: op_.label = field.bytes(); break;
        case Details::kModuleFieldNumber: op_.module = field.bytes(); break;
        case Details::kFlagsFieldNumber: op_.flags = number; break;
        case Details::kOutputsFieldNumber: ok_ &= ReadValue(field.bytes(), outputs_.Next()); break;
        case Details::kInputsFieldNumber: ok_ &= ReadValue(field.bytes(), inputs_.Next()); break;
        // clang-format on
        case Details::kSamplesFieldNumber:
          ok_ &= field.ForEachInteger([&](int64_t sample) { op_.samples.push_back(sample); });
          break;
        default:
          break;
      }
    }
    ok_ &= field.ok();
  }

  void AddIds(const WireReader& field, Refill& values) {
    ok_ &= field.ForEachInteger([&](int64_t id) { values.AddId(id); });
  }

  template <typename Message>
  Message Whole(std::string_view bytes) {
    Message message;
    ok_ &= message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
    return message;
  }

  void ParseExecution(std::string_view bytes) {
    using Execution = pb::Execution;
    if (!has_details_) {
      const auto execution = Whole<Execution>(bytes);
      for (const pb::TensorProto& tensor : execution.tensor_protos()) {
        outputs_.Next() = ValueOf(execution.tensor_debug_mode(), tensor);
      }
    }
    for (WireReader field(bytes); field.Next();) {
      if (field.number() == Execution::kGraphIdFieldNumber) op_.graph_id = field.bytes();
      if (field.number() == Execution::kInputTensorIdsFieldNumber) AddIds(field, inputs_);
      if (field.number() == Execution::kOutputTensorIdsFieldNumber) AddIds(field, outputs_);
    }
  }

  void ParseTrace(std::string_view bytes) {
    const auto trace = Whole<pb::GraphExecutionTrace>(bytes);
    op_.node = trace.op_name();
    op_.graph_id = trace.tfdbg_context_id();
    if (outputs_.empty())
      outputs_.Next() = ValueOf(trace.tensor_debug_mode(), trace.tensor_proto());
    outputs_.AddId(trace.output_tensor_id());
    for (const int64_t id : trace.input_tensor_ids()) inputs_.AddId(id);
  }

  Op& op_;
  Refill inputs_;
  Refill outputs_;
  bool has_details_ = false;
  bool ok_ = true;
};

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

__attribute__((flatten)) bool OpReader::Read(OpRef ref, Op& op) {
  const OpIndex& index = process_.ops(ref.file);
  const OpEntry& entry = index.entries()[ref.index];
  op.ref = ref;
  op.id = entry.id;
  op.site = entry.site;
  if (!OpParser(op).Parse(ReadRecord(ref))) return false;
  const pb::GraphOpCreation* node =
      ref.file == format::kTraces ? process_.graphs().Find(op.graph_id, op.node) : nullptr;
  op.type = node != nullptr ? node->op_type() : index.sites()[op.site].name;
  return true;
}

std::optional<Op> OpReader::Read(OpRef ref) {
  std::optional<Op> op(std::in_place);
  if (!Read(ref, *op)) op.reset();
  return op;
}

}  // namespace opscope::reader
