// The parts of opscope._reader. To add one, write a file with a table of functions, and list the
// table here and in module.cc.
#pragma once

#include <Python.h>

#include <exception>
#include <filesystem>
#include <memory>
#include <string_view>
#include <typeinfo>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace opscope::python::reading {

// Each ends with an empty entry.
extern PyMethodDef recording_functions[];
extern PyMethodDef ops_functions[];
extern PyMethodDef runs_functions[];
extern PyMethodDef provider_functions[];

// Sets the exception that suits the status, and returns null.
PyObject* Raise(const absl::Status& status);

// Runs `work` without the GIL; Ctrl-C ends it wherever it reports progress. Returns false with an
// exception pending.
bool WithoutGil(absl::FunctionRef<absl::Status()> work);

PyObject* String(std::string_view text);

// For "O&": a std::filesystem::path from a str, bytes or os.PathLike.
int ToPath(PyObject* object, void* path);

template <typename T>
PyObject* Wrap(std::unique_ptr<T> owned) {
  PyObject* capsule = PyCapsule_New(owned.get(), typeid(T).name(), [](PyObject* self) {
    delete static_cast<T*>(PyCapsule_GetPointer(self, typeid(T).name()));
  });
  if (capsule != nullptr) std::ignore = owned.release();
  return capsule;
}

// For "O&": a T* from what Wrap() gave.
template <typename T>
int Unwrap(PyObject* capsule, void* pointer) {
  T* object = static_cast<T*>(PyCapsule_GetPointer(capsule, typeid(T).name()));
  *static_cast<T**>(pointer) = object;
  return object != nullptr ? 1 : 0;
}

// A function that takes its arguments as a tuple, and keeps C++ exceptions out of the interpreter.
template <PyObject* (*kFunction)(PyObject*)>
constexpr PyMethodDef Function(const char* name) {
  constexpr PyCFunction kGuarded = [](PyObject* /*module*/, PyObject* arguments) -> PyObject* {
    try {
      return kFunction(arguments);
    } catch (const std::bad_alloc&) {
      return PyErr_NoMemory();
    } catch (const std::exception& error) {
      return Raise(absl::InternalError(error.what()));
    }
  };
  return {name, kGuarded, METH_VARARGS, nullptr};
}

}  // namespace opscope::python::reading
