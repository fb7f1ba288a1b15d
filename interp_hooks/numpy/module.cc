// opscope._numpy_hooks: the mechanisms. opscope/_numpy.py says where they are applied.
#include <algorithm>
#include <utility>

#include "interp_hooks/numpy/hooks.h"
#include "interp_hooks/numpy/watch.h"
#include "opscope/source/engine.h"
#include "runtime/core/op_traits.h"

namespace opscope::numpy {
namespace {

PyObject* Refuse(const char* cause) {
  PyErr_SetString(PyExc_RuntimeError, cause);
  return nullptr;
}

PyObject* Boolean(bool value) { return PyBool_FromLong(static_cast<long>(value)); }

// Comes first, and changes nothing unless NumPy is as expected.
PyObject* Begin(PyObject* /*module*/, PyObject* arguments) {
  PyObject* array = nullptr;
  PyObject* scalar = nullptr;
  PyObject* add = nullptr;
  PyObject* dispatcher = nullptr;
  PyObject* capsule = nullptr;
  PyObject* roles = nullptr;
  if (PyArg_ParseTuple(arguments, "OOOOOO!", &array, &scalar, &add, &dispatcher, &capsule,
                       &PyDict_Type, &roles) == 0) {
    return nullptr;
  }
  if (g_recorder != nullptr) Py_RETURN_FALSE;
  void* table = PyCapsule_GetPointer(capsule, nullptr);
  if (table == nullptr) return nullptr;
  const internal::Engine* engine = internal::LoadEngine();
  if (engine == nullptr) return Refuse("opscope's engine does not load");
  if (!LearnTypes(array, scalar)) return Refuse("this version lays its arrays out differently");
  if (!OperatorsCanBeSeen(add, array, array))
    return Refuse("this version calls ufuncs differently");
  if (!HookDispatch(dispatcher)) return Refuse("this version dispatches functions differently");
  g_recorder = engine->recorder;
  g_memory = engine->memory;
  SetRoles(roles);
  HookLaterUfuncs(static_cast<void**>(table));
  HookIndexing();
  return Boolean(HookConversions(g_types.array));
}

PyObject* OnFunction(PyObject* /*module*/, PyObject* function) {
  return Boolean(HookFunction(function));
}

PyObject* OnAllocator(PyObject* /*module*/, PyObject* capsule) {
  void* table = PyCapsule_GetPointer(capsule, nullptr);
  return table != nullptr ? Boolean(HookAllocator(static_cast<void**>(table))) : nullptr;
}

PyObject* OnMethod(PyObject* /*module*/, PyObject* arguments) {
  PyObject* method = nullptr;
  const char* name = nullptr;
  int role = 0;
  if (PyArg_ParseTuple(arguments, "Osi", &method, &name, &role) == 0) return nullptr;
  return Boolean(HookMethod(method, FunctionWith(g_recorder->Intern(name), role)));
}

PyObject* OnUfuncMethod(PyObject* /*module*/, PyObject* arguments) {
  PyObject* method = nullptr;
  int role = 0;
  if (PyArg_ParseTuple(arguments, "Oi", &method, &role) == 0) return nullptr;
  return Boolean(HookUfuncMethod(method, role));
}

PyObject* OnScalars(PyObject* /*module*/, PyObject* arguments) {
  PyTypeObject* type = nullptr;
  int floating = 0;
  if (PyArg_ParseTuple(arguments, "O!p", &PyType_Type, &type, &floating) == 0) return nullptr;
  return Boolean(HookArithmetic(type, floating != 0) && (floating == 0 || HookConversions(type)));
}

PyObject* OnConstructor(PyObject* /*module*/, PyObject* arguments) {
  PyTypeObject* type = nullptr;
  if (PyArg_ParseTuple(arguments, "O!", &PyType_Type, &type) == 0) return nullptr;
  return Boolean(HideConstructor(type));
}

PyObject* OnFlags(PyObject* /*module*/, PyObject* /*unused*/) { return Boolean(FlagsAreUp()); }

PyObject* OnQuietOpcodes(PyObject* /*module*/, PyObject* arguments) {
  PyObject* opcodes = nullptr;
  if (PyArg_ParseTuple(arguments, "S", &opcodes) == 0) return nullptr;
  std::for_each_n(PyBytes_AS_STRING(opcodes), PyBytes_GET_SIZE(opcodes), SetQuietOpcode);
  Py_RETURN_NONE;
}

int AddRoles(PyObject* module) {
  constexpr std::pair<const char*, Role> kRoles[] = {
      {"COMPUTES", Role::kComputes}, {"POINTWISE", Role::kPointwise},
      {"GATHERS", Role::kGathers},   {"UPDATES", Role::kUpdates},
      {"SCATTERS", Role::kScatters}, {"OVERWRITES", Role::kOverwrites},
      {"PRESENTS", Role::kPresents}, {"TAKES", Role::kTakes},
      {"CONVERTS", Role::kConverts}, {"ALLOCATES", Role::kAllocates},
      {"IMITATES", Role::kImitates}, {"ASSIGNS", Role::kAssigns}};
  for (const auto& [name, role] : kRoles) {
    if (PyModule_AddIntConstant(module, name, static_cast<long>(role)) != 0) return -1;
  }
  constexpr std::pair<const char*, uint32_t> kFlags[] = {{"SELECTS", internal::kOpSelects},
                                                         {"TESTS_NAN", internal::kOpTestsNan},
                                                         {"TESTS_INF", internal::kOpTestsInf},
                                                         {"EQUATES", internal::kOpEquates}};
  for (const auto& [name, flag] : kFlags) {
    if (PyModule_AddIntConstant(module, name, flag << kRoleBits) != 0) return -1;
  }
  return PyModule_AddIntConstant(module, "RAISES_FLAGS", kRaisesFlags);
}

}  // namespace
}  // namespace opscope::numpy

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python's name.
PyMODINIT_FUNC PyInit__numpy_hooks() {
  namespace numpy = opscope::numpy;
  static PyMethodDef methods[] = {{"begin", numpy::Begin, METH_VARARGS},
                                  {"hook_function", numpy::OnFunction, METH_O},
                                  {"hook_allocator", numpy::OnAllocator, METH_O},
                                  {"hook_method", numpy::OnMethod, METH_VARARGS},
                                  {"hook_ufunc_method", numpy::OnUfuncMethod, METH_VARARGS},
                                  {"hook_scalars", numpy::OnScalars, METH_VARARGS},
                                  {"hide_constructor", numpy::OnConstructor, METH_VARARGS},
                                  {"flags_are_up", numpy::OnFlags, METH_NOARGS},
                                  {"set_quiet_opcodes", numpy::OnQuietOpcodes, METH_VARARGS},
                                  {}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                                   "opscope._numpy_hooks",
                                   nullptr,
                                   0,
                                   methods,
                                   opscope::cpython::ModuleSlots<numpy::AddRoles>()};
  return PyModuleDef_Init(&definition);
}
