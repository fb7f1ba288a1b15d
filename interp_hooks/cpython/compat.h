// What differs between versions of CPython, but for their frames.
#pragma once

#include <Python.h>
#include <frameobject.h>

#include "opscope/internal/view.h"

namespace opscope::cpython {

inline constexpr bool kPrintsNotes = PY_MINOR_VERSION >= 11;

inline PyThreadState* AttachedThread() {
#if PY_MINOR_VERSION >= 13
  return PyThreadState_GetUnchecked();
#else
  return _PyThreadState_UncheckedGet();
#endif
}

// Without a GIL: whether this thread is attached to the interpreter.
inline bool HoldsGil() {
  // PyGILState_Check() always says yes once there is a second interpreter.
  const PyThreadState* own = Py_IsInitialized() != 0 ? PyGILState_GetThisThreadState() : nullptr;
  return own != nullptr && own == AttachedThread();
}

// Takes the pending exception, as an instance that holds its traceback; null if there is none.
inline PyObject* TakeException() {
#if PY_MINOR_VERSION >= 12
  return PyErr_GetRaisedException();
#else
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  if (type == nullptr) return nullptr;
  PyErr_NormalizeException(&type, &value, &traceback);
  PyException_SetTraceback(value, traceback != nullptr ? traceback : Py_None);
  Py_DECREF(type);
  Py_XDECREF(traceback);
  return value;
#endif
}

// Steals `exception` and makes it pending, with its own traceback and no new context.
inline void RestoreException(PyObject* exception) {
  PyErr_Restore(Py_NewRef(Py_TYPE(exception)), exception, PyException_GetTraceback(exception));
}

// A new reference.
inline PyObject* GlobalsOf(PyFrameObject* frame) {
#if PY_MINOR_VERSION >= 11
  return PyFrame_GetGlobals(frame);
#else
  return Py_NewRef(frame->f_globals);
#endif
}

inline int OffsetOf(PyFrameObject* frame) {
#if PY_MINOR_VERSION >= 11
  return PyFrame_GetLasti(frame);
#else
  return frame->f_lasti * static_cast<int>(sizeof(_Py_CODEUNIT));
#endif
}

// Guards what the GIL guards in other builds. Its holder must run no Python code.
class MutexWithoutGil {
 public:
#ifdef Py_GIL_DISABLED
  void Lock() { PyMutex_Lock(&mutex_); }
  void Unlock() { PyMutex_Unlock(&mutex_); }

 private:
  PyMutex mutex_{};
#else
  void Lock() {}
  void Unlock() {}
#endif
};

template <typename Work>
decltype(auto) Locked(MutexWithoutGil& mutex, Work work) {
  struct Holder {
    MutexWithoutGil& held;
    ~Holder() { held.Unlock(); }
  } const holder = {(mutex.Lock(), mutex)};
  return work();
}

// The slots of a module that `kExecute` fills. Importing it does not turn the GIL back on.
template <int (*kExecute)(PyObject*)>
PyModuleDef_Slot* ModuleSlots() {
  static PyModuleDef_Slot slots[] = {{Py_mod_exec, reinterpret_cast<void*>(kExecute)},
#ifdef Py_GIL_DISABLED
                                     {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
                                     {}};
  return slots;
}

}  // namespace opscope::cpython
