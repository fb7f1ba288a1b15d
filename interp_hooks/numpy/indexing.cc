// A single element is recorded only where lineage needs it, as loops move them by the million.
#include <algorithm>
#include <array>
#include <utility>

#include "interp_hooks/numpy/hooks.h"
#include "interp_hooks/numpy/trampolines.h"
#include "interp_hooks/numpy/watch.h"
#include "runtime/core/format/dtypes.h"
#include "runtime/core/op_traits.h"

namespace opscope::numpy {
namespace {

binaryfunc g_plain_get = nullptr;
destructor g_plain_free = nullptr;

std::span<PyObject* const> PartsOf(PyObject* const& key) {
  if (!PyTuple_Check(key)) return {&key, 1};
  return {PySequence_Fast_ITEMS(key), static_cast<size_t>(PyTuple_GET_SIZE(key))};
}

// One whose value can be had without running the program's code.
bool IsInteger(PyObject* part) {
  if (PyLong_CheckExact(part)) return true;
  if (!IsScalar(part)) return false;
  const DType dtype = DTypeOf(part);
  return dtype != DType::kUnknown && dtype != DType::kBool && !format::IsFloating(dtype);
}

// Null unless `key`, which NumPy has accepted, is one integer for each axis.
const char* ElementAt(const Array& array, PyObject* key) {
  const std::span<PyObject* const> parts = PartsOf(key);
  if (std::ssize(parts) != array.rank) return nullptr;
  const char* element = array.data;
  for (int axis = 0; axis < array.rank; ++axis) {
    if (!IsInteger(parts[axis])) return nullptr;
    const Py_ssize_t index = PyNumber_AsSsize_t(parts[axis], nullptr);
    element += (index < 0 ? index + array.shape[axis] : index) * array.byte_strides[axis];
  }
  return element;
}

bool SelectsView(PyObject* key) {
  for (PyObject* part : PartsOf(key)) {
    if (!PySlice_Check(part) && part != Py_Ellipsis && part != Py_None && !IsInteger(part)) {
      return false;
    }
  }
  return true;
}

bool IsNonFiniteScalar(PyObject* object) {
  return object != nullptr && !Py_IS_TYPE(object, g_types.array) &&
         !IsFinite(ValueOf(object), DTypeOf(object));
}

// Whether to let an element go by, as HasMovedManyMarks() has it.
bool IsPlainMark(const Array& array, PyObject* element) {
  if (!IsInfinite(ValueOf(element), DTypeOf(element))) return false;
  ThreadState& state = OwnState();
  if (state.table_of_marks != std::pair(array.data, state.ops)) {
    internal::View view;
    FillView(array, view);
    if (g_memory->Holds(ExtentOf(view)) != internal::Holding::kMarks) return false;
    state.table_of_marks = {array.data, state.ops};
    state.marks = ExtentOf(view);
  }
  return HasMovedManyMarks(state);
}

[[gnu::noinline]] void RecordElementRead(Function function, const char* element, PyObject* scalar) {
  Operands inputs;
  Operands outputs;
  inputs.AddElement(element, DTypeOf(scalar));
  outputs.AddValue(scalar);
  Commit(function.name, inputs, outputs, internal::kOpSelects);
}

[[gnu::noinline]] void RecordElementWrite(Function function, const char* element, DType dtype,
                                          PyObject* value) {
  Operands inputs;
  Operands outputs;
  if (!inputs.AddValue(value) && !inputs.AddNumber(value)) inputs.AddUnknown();
  outputs.AddElement(element, dtype);
  Commit(function.name, inputs, outputs, internal::kOpSelects);
}

PyObject* Get(binaryfunc original, Function function, PyObject* self, PyObject* key) {
  PyObject* result = original(self, key);
  if (result == nullptr) return nullptr;
  const Array& array = *reinterpret_cast<Array*>(self);
  if (Py_IS_TYPE(result, g_types.array)) {
    if (IsFresh(*AsArray(result))) RecordCall(function, {self, {&key, 1}}, result, 0);
  } else if (Py_IS_TYPE(result, array.descriptor->scalar_type) && IsNonFiniteScalar(result)) {
    if (DTypeOf(array) == DType::kUnknown || IsPlainMark(array, result)) return result;
    if (const char* element = ElementAt(array, key)) RecordElementRead(function, element, result);
  }
  return result;
}

// Iteration comes this way.
PyObject* GetByPosition(ssizeargfunc original, Function function, PyObject* self,
                        Py_ssize_t index) {
  PyObject* result = original(self, index);
  const Array& array = *reinterpret_cast<Array*>(self);
  if (array.rank == 1 && index >= 0 && DTypeOf(array) != DType::kUnknown &&
      IsNonFiniteScalar(result) && !IsPlainMark(array, result)) {
    RecordElementRead(function, array.data + index * array.byte_strides[0], result);
  }
  return result;
}

// Whether `value` is that very part of memory, as in the second half of `a[1:] += b`.
bool IsSameView(const Array& part, PyObject* value) {
  const Array* other = AsArray(value);
  return other != nullptr && other->data == part.data && other->rank == part.rank &&
         other->descriptor == part.descriptor &&
         std::equal(part.shape, part.shape + part.rank, other->shape) &&
         std::equal(part.byte_strides, part.byte_strides + part.rank, other->byte_strides);
}

int Set(objobjargproc original, Function function, PyObject* self, PyObject* key, PyObject* value) {
  const int status = Unobserved([&] { return original(self, key, value); });
  const Array& array = *reinterpret_cast<Array*>(self);
  const DType dtype = DTypeOf(array);
  if (status != 0 || value == nullptr || dtype == DType::kUnknown) return status;
  if (const char* element = ElementAt(array, key)) {
    const internal::Extent extent = internal::ExtentOf(element, dtype);
    const auto held =
        IsFinite(element, dtype) ? g_memory->Holds(extent) : internal::Holding::kOthers;
    if (held == internal::Holding::kMarks && HasMovedManyMarks()) {
      g_memory->Forget(extent);
    } else if (held != internal::Holding::kNothing) {
      RecordElementWrite(function, element, dtype, value);
    }
  } else if (!SelectsView(key) || !Py_IS_TYPE(self, g_types.array)) {
    const std::array rest = {key, value};
    RecordCall({function.name, Role::kAssigns, false, internal::kOpSelects}, {self, rest}, Py_None,
               0);
  } else if (const cpython::Ref part{g_plain_get(self, key)}) {
    if (AsArray(part.get()) == nullptr || IsSameView(*AsArray(part.get()), value)) return status;
    RecordCall({function.name, Role::kOverwrites}, {part.get(), {&value, 1}}, Py_None, 0);
  } else {
    PyErr_Clear();
  }
  return status;
}

void FreeArray(PyObject* self) {
  const Array& array = *reinterpret_cast<Array*>(self);
  // An array whose making failed may lack any of its parts.
  if (internal::IsRecording() && array.owns_data() && array.data != nullptr &&
      array.descriptor != nullptr) {
    const auto begin = reinterpret_cast<uintptr_t>(array.data);
    const DType dtype = DTypeOf(array);
    const int64_t bytes =
        dtype != DType::kUnknown ? array.size() * internal::ElementBytes(dtype) : 0;
    if (array.size() >= kSizeWorthTheFlags) ForgetLarge(array);
    if (bytes != 0) g_memory->Forget({begin, begin + bytes});
  }
  g_plain_free(self);
}

}  // namespace

void HookIndexing() {
  PyTypeObject& type = *g_types.array;
  const Function get = {g_recorder->Intern("getitem"), Role::kGathers};
  g_plain_get = type.tp_as_mapping->mp_subscript;
  Trampolines<Get, 1>::Patch(type.tp_as_mapping->mp_subscript, get);
  Trampolines<GetByPosition, 1>::Patch(type.tp_as_sequence->sq_item, get);
  Trampolines<Set, 1>::Patch(type.tp_as_mapping->mp_ass_subscript, {g_recorder->Intern("setitem")});
  g_plain_free = std::exchange(type.tp_dealloc, FreeArray);
}

}  // namespace opscope::numpy
