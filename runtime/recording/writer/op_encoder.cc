// debug_event.proto explains the field numbers.
#include "runtime/recording/writer/op_encoder.h"

#include <algorithm>
#include <array>
#include <span>

#include "runtime/core/format/text.h"

namespace opscope::writer {
namespace {

using format::WireWriter;
using internal::Summary;
using journal::RecordKind;

struct Tensor {
  const journal::TensorRecord* head;
  const int64_t* shape;
  const Summary* summary;
  const format::Link* link;
  const format::StoredValues* values;
};

class RecordCursor {
 public:
  explicit RecordCursor(const journal::TimedRecord& record)
      : next_(reinterpret_cast<const char*>(&record)), left_(record.head.bytes) {}

  bool ok() const { return ok_; }
  size_t left() const { return left_; }

  template <typename T>
  const T* Take(size_t count) {
    ok_ = ok_ && count * sizeof(T) <= left_;
    if (!ok_) return nullptr;
    left_ -= count * sizeof(T);
    return reinterpret_cast<const T*>(std::exchange(next_, next_ + count * sizeof(T)));
  }

  void TakeTensor(Tensor& tensor) {
    tensor.head = Take<journal::TensorRecord>(1);
    if (!ok_) return;
    const uint8_t bits = tensor.head->bits;
    tensor.shape = Take<int64_t>(tensor.head->rank);
    tensor.summary = (bits & journal::kHasSummary) != 0 ? Take<Summary>(1) : nullptr;
    tensor.link = (bits & journal::kHasLink) != 0 ? Take<format::Link>(1) : nullptr;
    tensor.values = (bits & journal::kHasValues) != 0 ? Take<format::StoredValues>(1) : nullptr;
  }

 private:
  const char* next_;
  size_t left_;
  bool ok_ = true;
};

void PutIds(WireWriter& out, uint32_t field, std::span<const uint64_t> ids) {
  if (ids.empty()) return;
  out.Nested(field, [&] {
    for (const uint64_t id : ids) out.Varint(id);
  });
}

void PutTensorDetails(WireWriter& out, const Tensor& tensor) {
  out.Integer(1, static_cast<uint8_t>(tensor.head->dtype));
  PutIds(out, 2, {reinterpret_cast<const uint64_t*>(tensor.shape), tensor.head->rank});
  if (const Summary* summary = tensor.summary) {
    out.Present(3, 1);
    out.Double(4, summary->min);
    out.Double(5, summary->max);
    out.Double(6, summary->mean);
    out.Integer(7, summary->nan);
    out.Integer(8, summary->neg_inf);
    out.Integer(9, summary->pos_inf);
  }
  if (const format::Link* link = tensor.link) {
    out.Nested(10, [&] {
      out.Integer(1, link->origin);
      out.Integer(2, link->previous);
      out.Integer(3, link->cause);
      out.Integer(4, link->birth);
      out.Integer(5, link->inferred);
      out.Integer(6, link->recirculates);
      out.Integer(7, link->tag);
    });
  }
  out.Integer(11, tensor.head->sink);
  if ((tensor.head->bits & journal::kIsFault) != 0) out.Present(12, 1);
  if (const format::StoredValues* values = tensor.values) {
    out.Nested(13, [&] {
      out.Integer(1, values->segment);
      out.Integer(2, values->offset);
      out.Integer(3, values->bytes);
    });
  }
}

// A rank-1 float64 TensorProto.
template <typename... Number>
void PutVector(WireWriter& out, uint32_t field, Number... numbers) {
  constexpr char kCount = sizeof...(numbers);
  // dtype: float64, tensor_shape { dim { size } }, and the start of tensor_content.
  constexpr std::array<char, 10> kStart = {0x08, 2,    0x12,   4,    0x12,
                                           2,    0x08, kCount, 0x22, kCount * 8};
  out.Tag(field, format::kLengthDelimited);
  out.Varint(kStart.size() + kCount * sizeof(double));
  char* at = out.Skip(kStart.size() + kCount * sizeof(double));
  at = std::copy(kStart.begin(), kStart.end(), at);
  const auto put = [&](double number) {
    std::memcpy(at, &number, sizeof number);
    at += sizeof number;
  };
  (put(static_cast<double>(static_cast<int64_t>(numbers))), ...);
}

// A missing summary beside a real one breaks the stock page, so a tensor that was not read gets
// its size, and no element in any class.
void PutStockSummary(WireWriter& out, uint32_t field, TensorDebugMode mode, const Tensor& tensor) {
  const size_t rank = tensor.head->rank;
  Summary unread{.size = 1};
  for (size_t axis = 0; tensor.summary == nullptr && axis < rank; ++axis) {
    unread.size *= tensor.shape[axis];
  }
  const Summary& s = tensor.summary != nullptr ? *tensor.summary : unread;
  const uint64_t id = tensor.head->id;
  const auto dtype = static_cast<uint8_t>(tensor.head->dtype);
  if (mode == kFullHealth) {
    PutVector(out, field, id, -1, dtype, rank, s.size, s.neg_inf, s.pos_inf, s.nan, s.negative,
              s.zero, s.positive);
  } else if (mode == kConciseHealth) {
    PutVector(out, field, id, s.size, s.neg_inf, s.pos_inf, s.nan);
  } else if (mode == kCurtHealth) {
    PutVector(out, field, id, s.finite() ? 0 : 1);
  } else if (mode == kShape) {
    std::array<int64_t, 6> dims{};
    const size_t shown = std::min(rank, dims.size());
    std::copy_n(tensor.shape + rank - shown, shown, dims.begin());
    PutVector(out, field, id, dtype, rank, s.size, dims[0], dims[1], dims[2], dims[3], dims[4],
              dims[5]);
  }
}

}  // namespace

struct OpEncoder::Op {
  const journal::OpRecord* record;
  std::span<const uint64_t> input_ids;
  std::span<const Tensor> outputs;
  std::span<const Tensor> inputs;
  std::span<const uint64_t> samples;
};

void OpEncoder::SetMode(uint32_t mode) {
  const bool stock = mode >= kNoTensor && mode <= kShape;
  mode_ = stock ? static_cast<TensorDebugMode>(mode) : kFullHealth;
}

void OpEncoder::SetClock(const base::Calibration& clock) {
  first_ticks_ = clock.first_ticks;
  first_seconds_ = static_cast<double>(clock.first_wall_ns) * 1e-9;
  ns_per_tick_ = std::clamp(clock.NsPerTick(), 0.0, 1e6);
}

void OpEncoder::Define(const journal::NameDefinition& name) {
  names_[name.id] = format::ToUtf8(name.text);
}

void OpEncoder::Define(const journal::NodeDefinition& node) {
  nodes_[node.id] = format::Encode([&](WireWriter& out) {
    out.Bytes(1, GraphId(node.graph));
    out.Bytes(2, format::ToUtf8(node.name));
  });
}

std::string_view OpEncoder::NameOf(uint32_t id) const {
  if (id == 0) return {};
  const auto found = names_.find(id);
  return found != names_.end() ? std::string_view(found->second) : "?";
}

void OpEncoder::PutTime(WireWriter& out, const journal::TimedRecord& record) const {
  const uint64_t start = record.start_ticks != 0 ? record.start_ticks : record.end_ticks;
  const auto elapsed = static_cast<double>(static_cast<int64_t>(start - first_ticks_));
  out.Double(1, first_seconds_ + elapsed * ns_per_tick_ * 1e-9);
  out.Integer(2, record.step);
}

// The window finds these first fields without parsing the rest.
void OpEncoder::PutPlace(WireWriter& out, const journal::TimedRecord& record, uint64_t ordinal,
                         const journal::OpRecord* op) const {
  out.Integer(1, ordinal);
  out.Integer(2, record.thread);
  out.Integer(3, record.sequence);
  if (op != nullptr) {
    out.Integer(4, op->id);
    out.Integer(5, op->stack);
  }
  out.Integer(6, record.region);
  if (record.start_ticks == 0) return;
  const auto ticks =
      static_cast<double>(static_cast<int64_t>(record.end_ticks - record.start_ticks));
  out.Present(7, static_cast<int64_t>(std::clamp(ticks * ns_per_tick_, 0.0, 1e18)));
}

void OpEncoder::PutDetails(WireWriter& out, const Op& op, uint64_t ordinal) const {
  PutPlace(out, op.record->timed, ordinal, op.record);
  out.Bytes(8, NameOf(op.record->label));
  out.Bytes(9, NameOf(op.record->module));
  out.Integer(10, op.record->flags);
  for (const Tensor& output : op.outputs) out.Nested(11, [&] { PutTensorDetails(out, output); });
  for (const Tensor& input : op.inputs) {
    out.Nested(12, [&] {
      PutTensorDetails(out, input);
      if (input.summary != nullptr) out.Integer(14, input.summary->zero);
    });
  }
  PutIds(out, 13, op.samples);
}

void OpEncoder::PutExecution(WireWriter& out, const Op& op, std::string_view location) const {
  out.Bytes(1, NameOf(op.record->type));
  out.Integer(2, op.outputs.size());
  if (op.record->graph != 0) out.Bytes(3, GraphId(op.record->graph));
  PutIds(out, 4, op.input_ids);
  if (!op.outputs.empty()) {
    out.Nested(5, [&] {
      for (const Tensor& output : op.outputs) out.Varint(output.head->id);
    });
  }
  out.Present(6, mode_);
  for (const Tensor& output : op.outputs) PutStockSummary(out, 7, mode_, output);
  out.PresentBytes(8, location);
}

void OpEncoder::PutTrace(WireWriter& out, const Op& op, std::string_view node) const {
  out.Raw(node);
  out.Integer(3, op.record->graph);
  out.Present(4, mode_);
  PutStockSummary(out, 5, mode_, op.outputs[0]);
  PutIds(out, 1000, op.input_ids);
  out.Integer(1001, op.outputs[0].head->id);
  out.Integer(1002, op.record->execution_id);
}

// Flattened, so that the writer's cursor stays in a register.
__attribute__((flatten)) bool OpEncoder::Encode(const journal::TimedRecord& record,
                                                uint64_t ordinal, format::Buffer& file) {
  const journal::RecordHead& head = record.head;
  if (head.kind == RecordKind::kRegion) {
    WriteUnsealed(file, [&](WireWriter& out) {
      PutTime(out, record);
      out.Nested(1000, [&] { PutPlace(out, record, ordinal, nullptr); });
    });
    return true;
  }

  std::array<Tensor, 2 * journal::kMaxOperands> tensors;  // NOLINT: filled as far as it is used.
  const size_t tensor_count = head.output_count + head.detailed_input_count;
  RecordCursor cursor(record);
  const auto* op_record = cursor.Take<journal::OpRecord>(1);
  const auto* input_ids = cursor.Take<uint64_t>(head.input_count);
  if (tensor_count > tensors.size()) return false;
  for (size_t i = 0; i < tensor_count; ++i) cursor.TakeTensor(tensors[i]);
  if (!cursor.ok()) return false;
  const size_t sample_count = cursor.left() / sizeof(uint64_t);
  const Op op = {op_record,
                 {input_ids, head.input_count},
                 {tensors.data(), head.output_count},
                 {tensors.data() + head.output_count, head.detailed_input_count},
                 {cursor.Take<uint64_t>(sample_count), sample_count}};

  const bool trace = head.kind == RecordKind::kTrace;
  std::string_view prepared;
  if (trace) {
    const auto node = nodes_.find(op_record->type);
    if (node == nodes_.end() || op.outputs.size() != 1) return false;
    prepared = node->second;
  } else {
    prepared = stacks_.CodeLocation(op_record->stack);
  }
  WriteUnsealed(file, [&](WireWriter& out) {
    PutTime(out, record);
    out.Nested(1000, [&] { PutDetails(out, op, ordinal); });
    out.Nested<2>(trace ? 10 : 9,
                  [&] { trace ? PutTrace(out, op, prepared) : PutExecution(out, op, prepared); });
  });
  return true;
}

}  // namespace opscope::writer
