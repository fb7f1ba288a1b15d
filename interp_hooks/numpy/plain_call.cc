#include "interp_hooks/numpy/plain_call.h"

#include <array>

#include "runtime/core/op_traits.h"

namespace opscope::numpy {

bool TryRecordPlain(Function function, const Arguments& arguments, PyObject* result,
                    uint64_t start_ticks, uint64_t end_ticks) {
  constexpr size_t kMostInputs = 3;
  const size_t count = arguments.positional.size();
  if (function.role > Role::kPointwise || function.flags != 0 || count > kMostInputs ||
      arguments.self != nullptr || arguments.keyword_names != nullptr ||
      arguments.keywords != nullptr || Py_REFCNT(result) != 1 || internal::HasBreakpoints()) {
    return false;
  }
  std::array<internal::View, kMostInputs + 1> views;  // NOLINT: filled as far as it is used.
  std::array<internal::Operand, kMostInputs + 1> operands;
  for (size_t i = 0; i <= count; ++i) {
    PyObject* const object = i < count ? arguments.positional[i] : result;
    operands[i].view = &views[i];
    if (Py_IS_TYPE(object, g_types.array)) {
      const Array& array = *reinterpret_cast<Array*>(object);
      if (!array.owns_data() || array.size() >= kSizeWorthTheGil || (i < count && object == result))
        return false;
      FillView(array, views[i]);
      continue;
    }
    operands[i].by_value = i < count && PyFloat_CheckExact(object);
    const bool is_double = operands[i].by_value || Py_IS_TYPE(object, g_types.float64);
    if (!is_double || !IsFinite(ValueOf(object), DType::kFloat64)) return false;
    FillView(ValueOf(object), DType::kFloat64, views[i]);
  }
  using List = internal::List<internal::Operand>;
  if (!g_recorder->Wants(function.name)) return true;
  ++t_state.ops;
  g_recorder->Commit({.type = function.name,
                      .inputs = List(operands.data(), count),
                      .outputs = List(&operands[count], 1),
                      .start_ticks = start_ticks,
                      .end_ticks = end_ticks,
                      .flags = function.role == Role::kPointwise ? internal::kOpPointwise : 0U,
                      .is_here = true});
  return true;
}

}  // namespace opscope::numpy
