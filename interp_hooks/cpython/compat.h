// All that differs between versions of CPython. Frame layouts are private, so this is built for
// one minor version; on one that is not listed here, stacks have no Python frames.
#pragma once

#include <Python.h>
#include <frameobject.h>

#include <cstdint>

#include "opscope/internal/view.h"

#if PY_VERSION_HEX >= 0x030A0000 && PY_VERSION_HEX < 0x030E0000 && !defined(Py_GIL_DISABLED)
#define OPSCOPE_KNOWS_FRAMES 1
#else
#define OPSCOPE_KNOWS_FRAMES 0
#endif

#if OPSCOPE_KNOWS_FRAMES && PY_MINOR_VERSION >= 11
#define Py_BUILD_CORE
#include <internal/pycore_frame.h>
#undef Py_BUILD_CORE
#endif

namespace opscope::cpython {

inline constexpr bool kKnowsFrames = OPSCOPE_KNOWS_FRAMES;
inline constexpr bool kPrintsNotes = PY_MINOR_VERSION >= 11;

// A frame of the calling thread. Its pointers are borrowed.
struct RunningFrame {
  uintptr_t anchor;  // The record that its evaluation loop keeps on the native stack, or 0.
  PyCodeObject* code;
  int offset;  // Of the current instruction, in bytes.
  PyObject* globals;
  PyObject* const* locals;
};

inline bool HoldsGil() {
  // PyGILState_Check() always says yes once there is a second interpreter.
  const PyThreadState* own = Py_IsInitialized() != 0 ? PyGILState_GetThisThreadState() : nullptr;
#if PY_MINOR_VERSION >= 13
  return own != nullptr && own == PyThreadState_GetUnchecked();
#else
  return own != nullptr && own == _PyThreadState_UncheckedGet();
#endif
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

#if OPSCOPE_KNOWS_FRAMES

// The tuple that names the first entries of RunningFrame::locals.
inline PyObject* LocalNames(PyCodeObject* code) {
#if PY_MINOR_VERSION >= 11
  return code->co_localsplusnames;
#else
  return code->co_varnames;
#endif
}

// Unlike f_locals before 3.13, this takes no snapshot that could undo a debugger's edits.
inline PyObject* const* LocalsOf(PyFrameObject* frame) {
#if PY_MINOR_VERSION >= 11
  return frame->f_frame->localsplus;
#else
  return frame->f_localsplus;
#endif
}

#else

inline PyObject* LocalNames(PyCodeObject* /*code*/) { return nullptr; }
inline PyObject* const* LocalsOf(PyFrameObject* /*frame*/) { return nullptr; }

#endif

// ForEachFrame(thread, visit) passes the frames of the calling thread, innermost first, until
// `visit` returns false. It needs no GIL, because only a frame's own thread changes it. A
// generator that throw() passes through has no loop of its own, and shares a neighbour's anchor.
#if !OPSCOPE_KNOWS_FRAMES

template <typename Visit>
void ForEachFrame(PyThreadState* /*thread*/, Visit /*visit*/) {}

#elif PY_MINOR_VERSION == 10

inline bool IsParkedInYieldFrom(const PyFrameObject* frame) {
  constexpr int kYieldFrom = 72;
  // A loop sets the depth to -1 while it runs the frame.
  if (frame->f_gen == nullptr || frame->f_stackdepth < 0) return false;
  const auto* code =
      reinterpret_cast<const _Py_CODEUNIT*>(PyBytes_AS_STRING(frame->f_code->co_code));
  return _Py_OPCODE(code[frame->f_lasti + 1]) == kYieldFrom;
}

template <typename Visit>
void ForEachFrame(PyThreadState* thread, Visit visit) {
  const CFrame* loop = thread->cframe;
  uintptr_t anchor = 0;
  for (PyFrameObject* frame = thread->frame; frame != nullptr; frame = frame->f_back) {
    if (loop->previous != nullptr && !IsParkedInYieldFrom(frame)) {
      anchor = reinterpret_cast<uintptr_t>(loop);
      loop = loop->previous;
    }
    const int offset = OffsetOf(frame);
    if (!visit(RunningFrame{anchor, frame->f_code, offset, frame->f_globals, LocalsOf(frame)})) {
      return;
    }
  }
}

#else

inline RunningFrame Running(_PyInterpreterFrame* frame, uintptr_t anchor) {
#if PY_MINOR_VERSION >= 13
  PyCodeObject* code = _PyFrame_GetCode(frame);
#else
  PyCodeObject* code = frame->f_code;
#endif
  const int offset = _PyInterpreterFrame_LASTI(frame) * static_cast<int>(sizeof(_Py_CODEUNIT));
  return {anchor, code, offset, frame->f_globals, frame->localsplus};
}

#if PY_MINOR_VERSION == 11

template <typename Visit>
void ForEachFrame(PyThreadState* thread, Visit visit) {
  const _PyCFrame* loop = thread->cframe;
  uintptr_t anchor = 0;
  for (auto* frame = loop->current_frame; frame != nullptr; frame = frame->previous) {
    while (loop->previous != nullptr && loop->previous->current_frame == frame) {
      loop = loop->previous;
    }
    // The last link is part of the thread state, not of the native stack.
    if (loop->previous != nullptr) anchor = reinterpret_cast<uintptr_t>(loop);
    if (!_PyFrame_IsIncomplete(frame) && !visit(Running(frame, anchor))) return;
  }
}

#else

template <typename Visit>
void ForEachFrame(PyThreadState* thread, Visit visit) {
#if PY_MINOR_VERSION >= 13
  _PyInterpreterFrame* frame = thread->current_frame;
#else
  _PyInterpreterFrame* frame = thread->cframe->current_frame;
#endif
  uintptr_t anchor = 0;
  while (frame != nullptr) {
    // Each loop puts a shim, which lives on the native stack, under the frames that it runs.
    _PyInterpreterFrame* shim = frame;
    while (shim != nullptr && shim->owner != FRAME_OWNED_BY_CSTACK) shim = shim->previous;
    if (shim != nullptr) anchor = reinterpret_cast<uintptr_t>(shim);
    for (; frame != shim; frame = frame->previous) {
      if (!_PyFrame_IsIncomplete(frame) && !visit(Running(frame, anchor))) return;
    }
    if (shim != nullptr) frame = shim->previous;
  }
}

#endif
#endif

}  // namespace opscope::cpython
