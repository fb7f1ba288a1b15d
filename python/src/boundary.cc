#include "python/src/boundary.h"

#include <pthread.h>

#include <cstddef>

#include "interp_hooks/cpython/filter.h"
#include "python/src/module.h"

namespace opscope::python {
namespace {

using cpython::Ref;

struct Boundary {
  PyObject ob_base;
  vectorcallfunc call;
  PyObject* function;
  PyObject* dictionary;
  PyObject* weak_references;
  std::optional<bool> option;
};

Boundary& Self(PyObject* object) { return *reinterpret_cast<Boundary*>(object); }

// The context variable that scoped_debug_options() sets.
PyObject* g_scoped_option = nullptr;

// Python's recursion limit counts no native frames, and each level through here adds some.
bool StackIsNearlyFull() {
  static thread_local uintptr_t low = 0;
  static thread_local uintptr_t margin = 0;
  if (low == 0) [[unlikely]] {
    low = 1;
    if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
      void* address = nullptr;
      size_t bytes = 0;
      pthread_attr_getstack(&attributes, &address, &bytes);
      pthread_attr_destroy(&attributes);
      low = reinterpret_cast<uintptr_t>(address);
      margin = bytes / 8;
    }
  }
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - low < margin;
}

PyObject* Call(PyObject* object, PyObject* const* arguments, size_t count, PyObject* keywords) {
  if (StackIsNearlyFull()) [[unlikely]] {
    PyErr_SetString(PyExc_RecursionError, "maximum recursion depth exceeded: the stack is full");
    return nullptr;
  }
  const Boundary& self = Self(object);
  PyObject* result = PyObject_Vectorcall(self.function, arguments, count, keywords);
  return result != nullptr ? ProxyIfSuspended(result, self.option) : Filtered(nullptr, self.option);
}

PyObject* Make(PyTypeObject* type, PyObject* function, std::optional<bool> option) {
  PyObject* object = type->tp_alloc(type, 0);
  if (object == nullptr) return nullptr;
  Self(object).call = Call;
  Self(object).function = Py_NewRef(function);
  Self(object).option = option;
  return object;
}

PyObject* New(PyTypeObject* type, PyObject* arguments, PyObject* /*keywords*/) {
  PyObject* function = nullptr;
  PyObject* option = nullptr;
  if (PyArg_ParseTuple(arguments, "OO", &function, &option) == 0) return nullptr;
  return Make(type, function, ToOption(option));
}

// Binds exactly when and how the wrapped object does.
PyObject* Bind(PyObject* object, PyObject* instance, PyObject* owner) {
  PyObject* function = Self(object).function;
  const descrgetfunc bind = Py_TYPE(function)->tp_descr_get;
  const Ref bound(bind != nullptr ? bind(function, instance, owner) : Py_NewRef(function));
  if (!bound) return nullptr;
  if (bound.get() == function) return Py_NewRef(object);
  if (PyMethod_Check(bound.get()) && PyMethod_GET_FUNCTION(bound.get()) == function) {
    return PyMethod_New(object, PyMethod_GET_SELF(bound.get()));
  }
  PyObject* wrapper = Make(Py_TYPE(object), bound.get(), Self(object).option);
  if (wrapper != nullptr) Self(wrapper).dictionary = Py_XNewRef(Self(object).dictionary);
  return wrapper;
}

PyObject* Reduce(PyObject* object, PyObject* /*unused*/) {
  const std::optional<bool> option = Self(object).option;
  const Ref helper(PyImport_ImportModule("opscope._tracebacks"));
  if (!helper) return nullptr;
  PyObject* value = Py_None;
  if (option) value = *option ? Py_True : Py_False;
  return PyObject_CallMethod(helper.get(), "reduce_boundary", "OOO", object, Self(object).function,
                             value);
}

int Traverse(PyObject* object, visitproc visit, void* arg) {
  Py_VISIT(Self(object).function);
  Py_VISIT(Self(object).dictionary);
  return 0;
}

void Deallocate(PyObject* object) {
  PyObject_GC_UnTrack(object);
  if (Self(object).weak_references != nullptr) PyObject_ClearWeakRefs(object);
  Py_DECREF(Self(object).function);
  Py_XDECREF(Self(object).dictionary);
  Py_TYPE(object)->tp_free(object);
}

PyTypeObject* BoundaryType() {
  static PyMethodDef methods[] = {{"__reduce__", Reduce, METH_NOARGS, nullptr}, {}};
  static PyGetSetDef attributes[] = {{"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
                                     {}};
  static PyTypeObject type = {
      .ob_base = PyVarObject_HEAD_INIT(nullptr, 0)  //
                     .tp_name = "opscope._native.Boundary",
      .tp_basicsize = sizeof(Boundary),
      .tp_dealloc = Deallocate,
      .tp_vectorcall_offset = offsetof(Boundary, call),
      .tp_repr = [](PyObject* object) { return PyObject_Repr(Self(object).function); },
      .tp_call = PyVectorcall_Call,
      // With a function's attributes, it passes inspect.iscoroutinefunction() and the like.
      .tp_getattro =
          [](PyObject* object, PyObject* name) {
            return AttributeOfEither(object, Self(object).function, name);
          },
      .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
      .tp_traverse = Traverse,
      .tp_weaklistoffset = offsetof(Boundary, weak_references),
      .tp_methods = methods,
      .tp_getset = attributes,
      .tp_descr_get = Bind,
      .tp_dictoffset = offsetof(Boundary, dictionary),
      .tp_new = New};
  return &type;
}

}  // namespace

PyObject* Filtered(PyObject* result, std::optional<bool> option) {
  if (result != nullptr || PyErr_Occurred() == nullptr ||
      PyErr_ExceptionMatches(PyExc_StopIteration) != 0) {
    return result;
  }
  PyObject* exception = cpython::TakeException();
  PyObject* scoped = nullptr;
  if (PyContextVar_Get(g_scoped_option, Py_None, &scoped) == 0) {
    cpython::FilterException(exception, {ToOption(Ref(scoped).get()), option});
  }
  cpython::RestoreException(exception);
  return nullptr;
}

PyObject* AttributeOfEither(PyObject* self, PyObject* inner, PyObject* name) {
  PyObject* value = PyObject_GenericGetAttr(self, name);
  if (value != nullptr || PyErr_ExceptionMatches(PyExc_AttributeError) == 0) return value;
  PyErr_Clear();
  // A copy made by the inner object's own method would not be wrapped.
  if (PyUnicode_CompareWithASCIIString(name, "__deepcopy__") == 0) {
    return PyObject_GenericGetAttr(self, name);
  }
  return PyObject_GetAttr(inner, name);
}

bool AddBoundary(PyObject* module) {
  g_scoped_option = PyContextVar_New("opscope_interpreter_traceback", nullptr);
  return g_scoped_option != nullptr &&
         PyModule_AddObjectRef(module, "scoped_option", g_scoped_option) == 0 &&
         ReadyProxyTypes() && PyModule_AddType(module, BoundaryType()) == 0;
}

}  // namespace opscope::python
