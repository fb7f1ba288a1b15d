#include "reader/verdict/operands.h"

#include "reader/query/elements.h"
#include "runtime/core/op_traits.h"

namespace opscope::reader {
namespace {

std::optional<TensorValues> KeptValuesOf(const Process& process, const Value& value) {
  if (!value.stored || value.dtype == DType::kUnknown) return std::nullopt;
  absl::StatusOr<TensorValues> values = LoadStored(process, value);
  return values.ok() && SizeOf(*values) > 0 ? std::optional(*std::move(values)) : std::nullopt;
}

// The element that broadcasting takes to `index` of an output with `shape`.
std::optional<size_t> Broadcast(const std::vector<int64_t>& input,
                                const std::vector<int64_t>& shape,
                                const std::vector<int64_t>& index) {
  if (input.size() > shape.size()) return std::nullopt;
  size_t element = 0;
  for (size_t axis = shape.size() - input.size(); const int64_t length : input) {
    if (length != 1 && length != shape[axis]) return std::nullopt;
    element = element * length + (length == 1 ? 0 : index[axis]);
    ++axis;
  }
  return element;
}

// A NaN goes before an infinity. Neither counts where an input had one already.
std::optional<BadElement> FindElement(const TensorValues& output, bool is_nan,
                                      std::span<const std::optional<TensorValues>> inputs) {
  const Elements elements(output);
  std::optional<BadElement> first;
  for (size_t at = 0; at < SizeOf(output); ++at) {
    const auto fits = [&](std::complex<double> number) {
      const bool has_nan = std::isnan(number.real()) || std::isnan(number.imag());
      return has_nan || (!is_nan && std::isinf(std::abs(number)));
    };
    if (elements.IsFinite(at) || !fits(elements.At(at))) continue;
    BadElement found = {std::vector<int64_t>(output.shape.size())};
    for (size_t axis = output.shape.size(), rest = at; axis-- > 0; rest /= output.shape[axis]) {
      found.index[axis] = static_cast<int64_t>(rest % output.shape[axis]);
    }
    bool inherited = false;
    for (const std::optional<TensorValues>& input : inputs) {
      const auto from = input ? Broadcast(input->shape, output.shape, found.index) : std::nullopt;
      found.operands.push_back(from ? std::optional(Elements(*input).At(*from)) : std::nullopt);
      inherited |= from && fits(*found.operands.back());
    }
    if (!inherited) return found;
    if (!first) first = std::move(found);
  }
  return first;
}

}  // namespace

std::vector<size_t> BadRowsOf(const Process& process, const Value& value) {
  const std::optional<TensorValues> values = KeptValuesOf(process, value);
  if (!values || values->shape.empty()) return {};
  const Elements elements(*values);
  const size_t row_size = SizeOf(*values) / values->shape.front();
  std::vector<size_t> rows;
  for (size_t at = 0; at < SizeOf(*values); ++at) {
    const size_t row = at / row_size;
    if (!elements.IsFinite(at) && (rows.empty() || rows.back() != row)) rows.push_back(row);
  }
  return rows;
}

void ReadOperands(const Process& process, Origin& origin) {
  const Sighting& birth = origin.birth;
  if (birth.is_input) return;
  std::vector<std::optional<TensorValues>> inputs;
  if ((birth.op.flags & internal::kOpPointwise) != 0) {
    for (const Value& input : birth.op.inputs) inputs.push_back(KeptValuesOf(process, input));
  }
  if (const std::optional<TensorValues> output = KeptValuesOf(process, birth.value())) {
    origin.element = FindElement(*output, birth.value().nan != 0, inputs);
  }
}

}  // namespace opscope::reader
