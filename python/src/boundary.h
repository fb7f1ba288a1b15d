// The C side of filter_traceback(). Being C, its wrappers put no frame into a traceback.
#pragma once

#include <optional>

#include "interp_hooks/cpython/object.h"

namespace opscope::python {

// Returns `result`, after filtering the pending exception if it is null. `option` is the wrapper's
// value of interpreter_traceback.
PyObject* Filtered(PyObject* result, std::optional<bool> option);

// Steals `result`. If it is a new generator, coroutine or async generator, whose code is yet to
// run, returns a proxy that filters what its resumptions raise.
PyObject* ProxyIfSuspended(PyObject* result, std::optional<bool> option);

// Looks in `self` first, then in the object that it stands for.
PyObject* AttributeOfEither(PyObject* self, PyObject* inner, PyObject* name);

bool ReadyProxyTypes();

// From None, True or False.
inline std::optional<bool> ToOption(PyObject* value) {
  return value == Py_None ? std::nullopt : std::optional(value == Py_True);
}

}  // namespace opscope::python
