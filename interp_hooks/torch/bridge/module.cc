// The functions are described in interp_hooks/torch/python/opscope/_torch_bridge.pyi.
#include <dlfcn.h>

#include <vector>

#include "interp_hooks/torch/bridge/bridge.h"
#include "interp_hooks/torch/bridge/module_paths.h"

namespace opscope::pytorch {
namespace {

using cpython::Ref;

int ToHandle(PyObject* address, void* handle) {
  *static_cast<void**>(handle) = PyLong_AsVoidPtr(address);
  return PyErr_Occurred() == nullptr ? 1 : 0;
}

int ToHandles(PyObject* list, void* result) {
  const Py_ssize_t size = PyList_Size(list);
  if (size < 0) return 0;
  auto& handles = *static_cast<std::vector<TensorHandle>*>(result);
  for (Py_ssize_t i = 0; i < size; ++i) {
    if (ToHandle(PyList_GET_ITEM(list, i), &handles.emplace_back()) == 0) return 0;
  }
  return 1;
}

PyObject* Load(PyObject* arguments) {
  PyObject* bytes = nullptr;
  if (PyArg_ParseTuple(arguments, "O&", PyUnicode_FSConverter, &bytes) == 0) return nullptr;
  const Ref path(bytes);
  void* library = dlopen(PyBytes_AS_STRING(bytes), RTLD_NOW | RTLD_LOCAL);
  void* adapter = library != nullptr ? dlsym(library, kAdapterSymbol) : nullptr;
  if (adapter == nullptr) return PyErr_Format(PyExc_OSError, "%s", dlerror());
  g_adapter = static_cast<const Adapter*>(adapter);
  g_adapter->set_module_finder(CurrentModulePath);
  Py_RETURN_NONE;
}

PyObject* Follow(PyObject* arguments) {
  PyObject* type = nullptr;
  PyObject* code = nullptr;
  PyObject* no_overrides = nullptr;
  if (PyArg_ParseTuple(arguments, "O!O!O", &PyType_Type, &type, &PyCode_Type, &code,
                       &no_overrides) == 0) {
    return nullptr;
  }
  FollowModules(type, code, no_overrides);
  Py_RETURN_NONE;
}

PyObject* ForgetModules(PyObject* /*arguments*/) {
  ForgetModulePaths();
  Py_RETURN_NONE;
}

PyObject* InModule(PyObject* /*arguments*/) {
  return PyBool_FromLong(CurrentModulePath() != nullptr ? 1 : 0);
}

PyObject* Watch(PyObject* arguments) {
  TensorHandle tensor = nullptr;
  internal::Sink sink{};
  const char* label = nullptr;
  if (PyArg_ParseTuple(arguments, "O&bz", ToHandle, &tensor, &sink, &label) == 0) return nullptr;
  g_adapter->watch(tensor, sink, InternOrNull(label));
  Py_RETURN_NONE;
}

PyObject* Observe(PyObject* arguments) {
  const char* type = nullptr;
  TensorHandle tensor = nullptr;
  internal::Sink sink{};
  const char* label = nullptr;
  if (PyArg_ParseTuple(arguments, "sO&bz", &type, ToHandle, &tensor, &sink, &label) == 0) {
    return nullptr;
  }
  g_adapter->observe(InternOrNull(type), tensor, sink, InternOrNull(label));
  Py_RETURN_NONE;
}

PyObject* Deliver(PyObject* arguments) {
  TensorHandle tensor = nullptr;
  PyObject* samples = nullptr;
  int in_order = 0;
  if (PyArg_ParseTuple(arguments, "O&Sp", ToHandle, &tensor, &samples, &in_order) == 0) {
    return nullptr;
  }
  g_adapter->deliver(
      tensor,
      internal::List<int64_t>(reinterpret_cast<const int64_t*>(PyBytes_AS_STRING(samples)),
                              PyBytes_GET_SIZE(samples) / sizeof(int64_t)),
      in_order != 0);
  Py_RETURN_NONE;
}

PyObject* BeginOpaque(PyObject* arguments) {
  const char* type = nullptr;
  std::vector<TensorHandle> inputs;
  int hide_inside = 0;
  if (PyArg_ParseTuple(arguments, "sO&p", &type, ToHandles, &inputs, &hide_inside) == 0)
    return nullptr;
  return PyLong_FromVoidPtr(g_adapter->begin_opaque(InternOrNull(type), inputs, hide_inside != 0));
}

PyObject* FinishOpaque(PyObject* arguments) {
  void* op = nullptr;
  Py_ssize_t input_count = 0;
  std::vector<TensorHandle> results;
  std::vector<TensorHandle> written;
  if (PyArg_ParseTuple(arguments, "O&nO&O&", ToHandle, &op, &input_count, ToHandles, &results,
                       ToHandles, &written) == 0) {
    return nullptr;
  }
  std::vector<const void*> addresses(input_count + results.size() + written.size());
  Inspection inspection = {.not_finite = addresses.data()};
  g_adapter->finish_opaque(static_cast<OpaqueOp*>(op), results, written, inspection);
  const Ref found(PyDict_New());
  for (size_t i = 0; found && i < addresses.size(); ++i) {
    if (addresses[i] == nullptr) continue;
    const Ref index(PyLong_FromSize_t(i));
    const Ref address(PyLong_FromVoidPtr(const_cast<void*>(addresses[i])));
    if (!index || !address || PyDict_SetItem(found.get(), index.get(), address.get()) != 0) {
      return nullptr;
    }
  }
  return Py_BuildValue("NO", PyLong_FromVoidPtr(const_cast<internal::Stack*>(inspection.stack)),
                       found.get());
}

PyObject* EndOpaque(PyObject* arguments) {
  void* op = nullptr;
  std::vector<TensorHandle> intact;
  int replayed = 0;
  if (PyArg_ParseTuple(arguments, "O&O&p", ToHandle, &op, ToHandles, &intact, &replayed) == 0) {
    return nullptr;
  }
  g_adapter->end_opaque(static_cast<OpaqueOp*>(op), intact, replayed != 0);
  Py_RETURN_NONE;
}

PyObject* Pause(PyObject* arguments) {
  int paused = 0;
  if (PyArg_ParseTuple(arguments, "p", &paused) == 0) return nullptr;
  g_adapter->pause(paused != 0);
  Py_RETURN_NONE;
}

int Execute(PyObject* module) { return AddFallback(module) ? 0 : -1; }

}  // namespace
}  // namespace opscope::pytorch

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python's name.
PyMODINIT_FUNC PyInit__torch_bridge() {
  namespace pt = opscope::pytorch;
  static PyMethodDef methods[] = {pt::Method<pt::Load>("load"),
                                  pt::Method<pt::Follow>("follow_modules"),
                                  pt::Method<pt::ForgetModules>("forget_modules"),
                                  pt::Method<pt::InModule>("in_module"),
                                  pt::Method<pt::Watch>("watch"),
                                  pt::Method<pt::Observe>("observe"),
                                  pt::Method<pt::Deliver>("deliver"),
                                  pt::Method<pt::BeginOpaque>("begin_opaque"),
                                  pt::Method<pt::FinishOpaque>("finish_opaque"),
                                  pt::Method<pt::EndOpaque>("end_opaque"),
                                  pt::Method<pt::Pause>("pause"),
                                  {}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                                   "opscope._torch_bridge",
                                   nullptr,
                                   0,
                                   methods,
                                   opscope::cpython::ModuleSlots<pt::Execute>()};
  return PyModuleDef_Init(&definition);
}
