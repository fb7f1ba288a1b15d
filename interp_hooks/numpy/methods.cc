// A method written in C is called through its PyMethodDef, also by the specialising interpreter.
#include <algorithm>
#include <array>

#include "interp_hooks/numpy/hooks.h"
#include "interp_hooks/numpy/trampolines.h"

namespace opscope::numpy {
namespace {

using FastMethod = PyObject* (*)(PyObject*, PyObject* const*, Py_ssize_t);
using FastKeywordMethod = PyObject* (*)(PyObject*, PyObject* const*, Py_ssize_t, PyObject*);

// Of each calling convention. NumPy's versions differ in which they use.
constexpr size_t kMostMethods = 64;

// A ufunc is no operand of its methods.
PyObject* ValueOrNull(PyObject* self) {
  return AsArray(self) != nullptr || IsScalar(self) ? self : nullptr;
}

std::span<PyObject* const> TupleItems(PyObject* tuple) {
  return {PySequence_Fast_ITEMS(tuple), static_cast<size_t>(PyTuple_GET_SIZE(tuple))};
}

PyObject* CallFastKeywords(FastKeywordMethod original, Function function, PyObject* self,
                           PyObject* const* values, Py_ssize_t count, PyObject* names) {
  return Observe(function, {ValueOrNull(self), {values, static_cast<size_t>(count)}, names},
                 [&] { return original(self, values, count, names); });
}

PyObject* CallFast(FastMethod original, Function function, PyObject* self, PyObject* const* values,
                   Py_ssize_t count) {
  return Observe(function, {ValueOrNull(self), {values, static_cast<size_t>(count)}},
                 [&] { return original(self, values, count); });
}

PyObject* CallKeywords(PyCFunctionWithKeywords original, Function function, PyObject* self,
                       PyObject* values, PyObject* keywords) {
  return Observe(function, {ValueOrNull(self), TupleItems(values), nullptr, keywords},
                 [&] { return original(self, values, keywords); });
}

PyObject* CallTuple(PyCFunction original, Function function, PyObject* self, PyObject* values) {
  return Observe(function, {ValueOrNull(self), TupleItems(values)},
                 [&] { return original(self, values); });
}

// `value` is null for a method without arguments.
PyObject* CallSingle(PyCFunction original, Function function, PyObject* self, PyObject* value) {
  return Observe(function, {ValueOrNull(self), {&value, value != nullptr ? 1U : 0U}},
                 [&] { return original(self, value); });
}

template <auto kHandler, size_t kCount = kMostMethods>
bool Patch(PyMethodDef& definition, Function function) {
  using Pool = Trampolines<kHandler, kCount>;
  auto pointer =
      reinterpret_cast<typename Pool::Pointer>(reinterpret_cast<void (*)()>(definition.ml_meth));
  const bool patched = Pool::Patch(pointer, function);
  definition.ml_meth = cpython::AsMethod(pointer);
  return patched;
}

PyMethodDef* DefinitionOf(PyObject* method) {
  if (!Py_IS_TYPE(method, &PyMethodDescr_Type)) return nullptr;
  return reinterpret_cast<PyMethodDescrObject*>(method)->d_method;
}

// The op's name depends on the ufunc. Until the call, `function.name` tells the methods apart.
struct UfuncMethod {
  const internal::Name* key;
  const char* name;
};
constexpr size_t kUfuncMethods = 8;
std::array<UfuncMethod, kUfuncMethods> g_ufunc_methods;
size_t g_ufunc_method_count = 0;

template <auto kHandler, typename Method, typename... Parameters>
PyObject* CallOnUfunc(Method original, Function function, PyObject* ufunc, Parameters... rest) {
  const auto* method = std::ranges::find(g_ufunc_methods, function.name, &UfuncMethod::key);
  function.name = NameOfMethod(ufunc, method->name);
  if (function.name == nullptr) return original(ufunc, rest...);
  return kHandler(original, function, ufunc, rest...);
}

int ConstructUnobserved(initproc original, Function /*function*/, PyObject* self, PyObject* values,
                        PyObject* keywords) {
  return Unobserved([&] { return original(self, values, keywords); });
}

}  // namespace

bool HideConstructor(PyTypeObject* type) {
  return Trampolines<ConstructUnobserved, 1>::Patch(type->tp_init, {});
}

bool HookMethod(PyObject* method, Function function) {
  PyMethodDef* definition = DefinitionOf(method);
  switch (definition != nullptr ? definition->ml_flags : 0) {
    case METH_FASTCALL | METH_KEYWORDS:
      return Patch<CallFastKeywords>(*definition, function);
    case METH_FASTCALL:
      return Patch<CallFast>(*definition, function);
    case METH_VARARGS | METH_KEYWORDS:
      return Patch<CallKeywords>(*definition, function);
    case METH_VARARGS:
      return Patch<CallTuple>(*definition, function);
    case METH_O:
    case METH_NOARGS:
      return Patch<CallSingle>(*definition, function);
    default:
      return false;
  }
}

bool HookUfuncMethod(PyObject* method, Traits traits) {
  PyMethodDef* definition = DefinitionOf(method);
  if (definition == nullptr || g_ufunc_method_count == kUfuncMethods) return false;
  const Function function = FunctionWith(g_recorder->Intern(definition->ml_name), traits);
  g_ufunc_methods[g_ufunc_method_count++] = {function.name, definition->ml_name};
  switch (definition->ml_flags) {
    case METH_FASTCALL | METH_KEYWORDS:
      return Patch<
          CallOnUfunc<CallFastKeywords, FastKeywordMethod, PyObject* const*, Py_ssize_t, PyObject*>,
          kUfuncMethods>(*definition, function);
    case METH_VARARGS:
      return Patch<CallOnUfunc<CallTuple, PyCFunction, PyObject*>, kUfuncMethods>(*definition,
                                                                                  function);
    default:
      return false;
  }
}

}  // namespace opscope::numpy
