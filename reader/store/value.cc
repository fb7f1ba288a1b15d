#include "reader/store/value.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <string>

#include "runtime/core/format/dtypes.h"
#include "runtime/core/format/wire_reader.h"
#include "runtime/core/tensor/summary.h"

namespace opscope::reader {
namespace {

DType ToDType(double number) {
  return number >= 0 && number <= UINT8_MAX ? format::InfoOf(static_cast<DType>(number)).dtype
                                            : DType::kUnknown;
}

uint64_t ToCount(double number) {
  return number > 0 && number < 0x1p62 ? static_cast<uint64_t>(number) : 0;
}

void SetSize(const std::vector<int64_t>& shape, Value& value) {
  uint64_t size = 1;
  bool sound = true;
  for (const int64_t extent : shape) {
    sound = sound && extent >= 0 && !__builtin_mul_overflow(size, extent, &size);
  }
  if (sound) value.size = size;
}

void SetCounts(uint64_t neg_inf, uint64_t pos_inf, uint64_t nan, Value& value) {
  value.neg_inf = neg_inf;
  value.pos_inf = pos_inf;
  value.nan = nan;
  value.health = (neg_inf | pos_inf | nan) != 0 ? Health::kNotFinite : Health::kFinite;
}

void SetRange(const Range& range, Value& value) {
  if (value.size != value.nan + value.neg_inf + value.pos_inf) value.range = range;
}

template <typename T>
std::string_view BytesOf(const google::protobuf::RepeatedField<T>& values) {
  if (values.empty()) return {};
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// A tensor's elements, in whichever field they are.
struct ProtoElements {
  std::string_view bytes;
  size_t stride = 1;

  size_t size() const { return bytes.size() / stride; }
};

ProtoElements ElementsOf(const pb::TensorProto& tensor, DType dtype) {
  const size_t width = internal::ElementBytes(dtype);
  if (!tensor.tensor_content().empty()) return {tensor.tensor_content(), width};
  switch (dtype) {
    case DType::kFloat32:
      return {BytesOf(tensor.float_val()), width};
    case DType::kFloat64:
      return {BytesOf(tensor.double_val()), width};
    case DType::kComplex64:
      return {BytesOf(tensor.scomplex_val()), width};
    case DType::kComplex128:
      return {BytesOf(tensor.dcomplex_val()), width};
    case DType::kFloat16:
    case DType::kBFloat16:
      return {BytesOf(tensor.half_val()), sizeof(int32_t)};
    default:
      return {format::IsFloating(dtype) ? tensor.float8_val() : std::string_view(), width};
  }
}

internal::Summary Summarise(DType dtype, const ProtoElements& elements, size_t first,
                            size_t count) {
  internal::View view{elements.bytes.data() + first * elements.stride, dtype, 1};
  view.shape[0] = static_cast<int64_t>(count);
  view.byte_strides[0] = static_cast<int64_t>(elements.stride);
  return tensor::Summarise(view);
}

Value FromElements(const pb::TensorProto& tensor) {
  Value value;
  value.dtype = ToDType(tensor.dtype());
  std::vector<int64_t>& shape = value.shape.emplace();
  for (const auto& dim : tensor.tensor_shape().dim()) shape.push_back(dim.size());
  SetSize(shape, value);
  const ProtoElements elements = ElementsOf(tensor, value.dtype);
  if (value.size == 0) value.health = Health::kFinite;
  const size_t count = std::min<uint64_t>(elements.size(), value.size.value_or(0));
  if (value.dtype == DType::kUnknown || count == 0) return value;

  // A list that is shorter than the shape repeats its last element.
  const uint64_t repeats = value.size.value_or(0) - count;
  const internal::Summary all = Summarise(value.dtype, elements, 0, count);
  const internal::Summary last = Summarise(value.dtype, elements, count - 1, 1);
  SetCounts(all.neg_inf + repeats * last.neg_inf, all.pos_inf + repeats * last.pos_inf,
            all.nan + repeats * last.nan, value);
  const auto listed = static_cast<double>(count - all.inf() - all.nan);
  const double added = last.finite() ? static_cast<double>(repeats) : 0;
  const double share = added > 0 ? added / (listed + added) : 0;
  SetRange({all.min, all.max, all.mean * (1 - share) + last.mean * share}, value);
  return value;
}

template <typename T>
double At(const ProtoElements& elements, size_t index) {
  T number;
  std::memcpy(&number, &elements.bytes[index * sizeof number], sizeof number);
  return number;
}

}  // namespace

bool Value::floating() const {
  return format::IsFloating(dtype) || (dtype == DType::kUnknown && health != Health::kUnknown);
}

bool ReadValue(std::string_view tensor_details, Value& value) {
  using Tensor = pb::TensorDetails;
  std::vector<int64_t>& shape = value.shape ? *value.shape : value.shape.emplace();
  shape.clear();
  value.lineage.Clear();
  value.stored.reset();
  // The fields that are numbers, by their own.
  std::array<uint64_t, Tensor::kZerosFieldNumber + 1> numbers{};
  bool linked = false;
  bool ok = true;
  format::WireReader field(tensor_details);
  while (field.Next()) {
    const std::string_view bytes = field.bytes();
    if (field.number() == Tensor::kShapeFieldNumber) {
      ok &= field.ForEachInteger([&](int64_t extent) { shape.push_back(extent); });
    } else if (field.number() == Tensor::kLineageFieldNumber) {
      ok &= linked = value.lineage.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
    } else if (field.number() == Tensor::kValuesFieldNumber) {
      ok &= value.stored.emplace().ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
    } else if (field.number() < numbers.size()) {
      numbers[field.number()] = field.integer();
    }
  }
  const auto real = [&](int number) { return std::bit_cast<double>(numbers[number]); };
  value.tensor_id = 0;
  value.dtype = ToDType(static_cast<double>(numbers[Tensor::kDtypeFieldNumber]));
  value.size.reset();
  value.range.reset();
  SetSize(shape, value);
  SetCounts(numbers[Tensor::kNegInfFieldNumber], numbers[Tensor::kPosInfFieldNumber],
            numbers[Tensor::kNanFieldNumber], value);
  value.zeros = numbers[Tensor::kZerosFieldNumber];
  if (numbers[Tensor::kSummarisedFieldNumber] != 0) {
    SetRange({real(Tensor::kMinFieldNumber), real(Tensor::kMaxFieldNumber),
              real(Tensor::kMeanFieldNumber)},
             value);
  } else {
    value.health = Health::kUnknown;
  }
  value.sink = static_cast<pb::Sink>(numbers[Tensor::kSinkFieldNumber] & 0xFF);
  value.fault = numbers[Tensor::kFaultFieldNumber] != 0;
  if (value.fault || linked) value.health = Health::kNotFinite;
  return ok && field.ok();
}

Value ValueOf(pb::TensorDebugMode mode, const pb::TensorProto& tensor) {
  if (mode == pb::FULL_TENSOR) return FromElements(tensor);
  Value value;
  const DType type = ToDType(tensor.dtype());
  const ProtoElements elements = ElementsOf(tensor, type);
  if ((type != DType::kFloat32 && type != DType::kFloat64) || elements.size() == 0) return value;
  const auto slot = [&](size_t index) {
    index = std::min(index, elements.size() - 1);
    return type == DType::kFloat32 ? At<float>(elements, index) : At<double>(elements, index);
  };
  const auto count = [&](size_t index) { return ToCount(slot(index)); };
  if (mode == pb::CURT_HEALTH) {
    value.health = slot(1) != 0 ? Health::kNotFinite : Health::kFinite;
  } else if (mode == pb::CONCISE_HEALTH) {
    value.size = count(1);
    SetCounts(count(2), count(3), count(4), value);
  } else if (mode == pb::FULL_HEALTH) {
    value.dtype = ToDType(slot(2));
    value.size = count(4);
    SetCounts(count(5), count(6), count(7), value);
  } else if (mode == pb::SHAPE) {
    value.dtype = ToDType(slot(1));
    value.size = count(3);
    if (constexpr uint64_t kDimsKept = 6; count(2) <= kDimsKept) {
      std::vector<int64_t>& shape = value.shape.emplace();
      for (size_t i = 0; i < count(2); ++i) shape.push_back(static_cast<int64_t>(count(4 + i)));
    }
  }
  return value;
}

}  // namespace opscope::reader
