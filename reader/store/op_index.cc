#include "reader/store/op_index.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "reader/store/value.h"
#include "runtime/core/format/dtypes.h"
#include "runtime/core/format/wire_reader.h"
#include "runtime/core/op_traits.h"

namespace opscope::reader {
namespace {

// Leaves room to add up the counts of any number of files.
constexpr uint64_t kMaxOrdinal = uint64_t{1} << 48;

uint16_t TraitsOf(const Value& value) {
  if (!value.floating()) return 0;
  return kFloating | (value.health != Health::kUnknown ? kJudged : 0) |
         (value.not_finite() ? kNotFinite : 0);
}

uint16_t TraitsOf(std::string_view tensor_details) {
  using Tensor = pb::TensorDetails;
  uint16_t traits = 0;
  for (format::WireReader field(tensor_details); field.Next();) {
    const bool set = field.integer() != 0;
    switch (field.number()) {
      case Tensor::kDtypeFieldNumber:
        if (format::IsFloating(static_cast<DType>(field.integer() & 0xFF))) traits |= kFloating;
        break;
      case Tensor::kSummarisedFieldNumber:
        if (set) traits |= kJudged;
        break;
      case Tensor::kNanFieldNumber:
      case Tensor::kNegInfFieldNumber:
      case Tensor::kPosInfFieldNumber:
        if (set) traits |= kNotFinite;
        break;
      case Tensor::kLineageFieldNumber:
        traits |= kNotFinite;
        break;
      case Tensor::kFaultFieldNumber:
        if (set) traits |= kNotFinite | kFault;
        break;
      default:
        break;
    }
  }
  return (traits & kFloating) != 0 ? traits : traits & ~kJudged;
}

// An axis or a frame takes at least a byte, so only long messages need to be counted.
bool HasTooManyAxes(std::string_view tensor_details) {
  if (tensor_details.size() <= format::kMaxStoredRank) return false;
  const auto ends_a_number = [](char byte) { return (byte & 0x80) == 0; };
  int64_t axes = 0;
  for (format::WireReader field(tensor_details); axes <= format::kMaxStoredRank && field.Next();) {
    if (field.number() != pb::TensorDetails::kShapeFieldNumber) continue;
    axes += std::max<int64_t>(std::ranges::count_if(field.bytes(), ends_a_number), 1);
  }
  return axes > format::kMaxStoredRank;
}

bool HasTooManyFrames(std::string_view location) {
  if (location.size() <= format::kMaxStoredFrames) return false;
  int frames = 0;
  for (format::WireReader field(location); frames <= format::kMaxStoredFrames && field.Next();) {
    if (field.number() == pb::CodeLocation::kStackFrameIdsFieldNumber) ++frames;
  }
  return frames > format::kMaxStoredFrames;
}

bool ScanDetails(std::string_view details, OpEntry& entry, uint64_t& ordinal,
                 uint32_t& last_thread) {
  format::WireReader field(details);
  uint64_t flags = 0;
  while (field.Next()) {
    if (field.number() == pb::Details::kOrdinalFieldNumber) {
      ordinal = field.integer();
    } else if (field.number() == pb::Details::kThreadFieldNumber) {
      last_thread = std::max<uint32_t>(last_thread, field.integer());
    } else if (field.number() == pb::Details::kFlagsFieldNumber) {
      flags = field.integer();
    } else if (field.number() == pb::Details::kIdFieldNumber) {
      entry.id = field.integer();
    } else if (field.number() == pb::Details::kDurationNsFieldNumber) {
      entry.end_time += static_cast<double>(field.integer()) * 1e-9;
      entry.duration_bits = std::min<uint64_t>(std::bit_width(field.integer()), 63);
    } else if (field.number() == pb::Details::kOutputsFieldNumber) {
      if (HasTooManyAxes(field.bytes())) return false;
      entry.traits |= TraitsOf(field.bytes());
    } else if (field.number() == pb::Details::kInputsFieldNumber) {
      if (HasTooManyAxes(field.bytes())) return false;
      if ((TraitsOf(field.bytes()) & kNotFinite) != 0) entry.traits |= kReadsNotFinite;
    } else if (field.number() == pb::Details::kSamplesFieldNumber) {
      entry.traits |= kBatch;
    }
  }
  if ((flags & internal::kOpBackward) != 0) entry.traits |= kBackward;
  if ((flags & internal::kOpWritesPart) != 0) entry.traits |= kWritesPart;
  if ((flags & internal::kOpTrapped) != 0) {
    entry.traits |= kTrapped;
  } else if ((flags & (internal::kOpUnfollowed | internal::kOpIdentity)) == 0) {
    entry.traits |= kFollowed;
  }
  return field.ok() && ordinal < kMaxOrdinal;
}

// A summary's shape says nothing, and parsing it would allocate. An axis takes two bytes.
bool ParseTensor(std::string_view bytes, bool needs_shape, pb::TensorProto& tensor) {
  if (!needs_shape && bytes.size() <= 2 * size_t{format::kMaxStoredRank}) {
    uint64_t dtype = 0;
    std::string_view content;
    format::WireReader field(bytes);
    while (field.Next()) {
      if (field.number() == pb::TensorProto::kDtypeFieldNumber) dtype = field.integer();
      if (field.number() == pb::TensorProto::kTensorContentFieldNumber) content = field.bytes();
    }
    if (field.ok() && !content.empty()) {
      tensor.set_dtype(static_cast<int32_t>(dtype));
      tensor.mutable_tensor_content()->assign(content);
      return true;
    }
  }
  return tensor.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
         tensor.tensor_shape().dim_size() <= format::kMaxStoredRank;
}

// Where the two kinds of op keep the same things.
struct FieldNumbers {
  uint64_t op, name, place, slot, mode, tensor;
};

using Trace = pb::GraphExecutionTrace;
constexpr FieldNumbers kTraceFields = {pb::DebugEvent::kGraphExecutionTraceFieldNumber,
                                       Trace::kOpNameFieldNumber,
                                       Trace::kTfdbgContextIdFieldNumber,
                                       Trace::kOutputSlotFieldNumber,
                                       Trace::kTensorDebugModeFieldNumber,
                                       Trace::kTensorProtoFieldNumber};
constexpr FieldNumbers kExecutionFields = {
    pb::DebugEvent::kExecutionFieldNumber,      pb::Execution::kOpTypeFieldNumber,
    pb::Execution::kCodeLocationFieldNumber,    0,
    pb::Execution::kTensorDebugModeFieldNumber, pb::Execution::kTensorProtosFieldNumber};

const FieldNumbers& FieldsOf(format::File file) {
  return file == format::kTraces ? kTraceFields : kExecutionFields;
}

}  // namespace

bool OpIndex::Add(uint64_t offset, std::string_view record) {
  OpEntry entry = {offset, 0, 0, 2 * entries_.size() + (file_ == format::kTraces ? 1 : 2), 0, 0};
  std::optional<std::string_view> op;
  std::optional<std::string_view> details;
  format::WireReader event(record);
  while (event.Next()) {
    if (event.number() == pb::DebugEvent::kWallTimeFieldNumber) {
      entry.end_time = std::isfinite(event.real()) ? event.real() : 0;
    } else if (event.number() == FieldsOf(file_).op) {
      op = event.bytes();
    } else if (event.number() == pb::DebugEvent::kDetailsFieldNumber) {
      details = event.bytes();
    }
  }
  uint64_t ordinal = 0;
  if (!event.ok() || !op || (details && !ScanDetails(*details, entry, ordinal, last_thread_)) ||
      !ScanOp(*op, !details, entry)) {
    return false;
  }
  recorded_ = std::max(recorded_, ordinal + 1);
  traits_ |= entry.traits;
  entries_.push_back(entry);
  return true;
}

bool OpIndex::ScanOp(std::string_view op, bool with_summaries, OpEntry& entry) {
  const FieldNumbers& numbers = FieldsOf(file_);
  SiteKey key;
  auto& [name, place, slot] = key;
  uint64_t mode = 0;
  format::WireReader field(op);
  while (field.Next()) {
    if (field.number() == numbers.name) name = {field.bytes().data(), field.bytes().size()};
    if (field.number() == numbers.place) place = {field.bytes().data(), field.bytes().size()};
    if (field.number() == numbers.slot) slot = field.integer();
    if (field.number() == numbers.mode) mode = field.integer();
  }
  if (!field.ok() || HasTooManyFrames({place.data(), place.size()})) return false;
  if (with_summaries && mode <= pb::TensorDebugMode_MAX) {
    for (format::WireReader again(op); again.Next();) {
      if (again.number() != numbers.tensor) continue;
      if (!ParseTensor(again.bytes(), mode == pb::FULL_TENSOR, tensor_)) return false;
      entry.traits |= TraitsOf(ValueOf(static_cast<pb::TensorDebugMode>(mode), tensor_));
    }
  }
  entry.site = Intern(key);
  return true;
}

uint32_t OpIndex::Intern(const SiteKey& key) {
  if (const auto found = site_numbers_.find(key); found != site_numbers_.end()) {
    return found->second;
  }
  const auto& [name, place, slot] = key;
  const Site& site = sites_.emplace_back(Site{std::string(name), std::string(place), slot});
  return site_numbers_[SiteKey(site.name, site.place, slot)] = sites_.size() - 1;
}

}  // namespace opscope::reader
