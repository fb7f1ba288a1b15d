// A pending call or an asynchronous exception would arrive some lines later, at the next call or
// loop. A trace function gets the very next instruction.
#include "python/src/safe_point.h"

#include <atomic>
#include <utility>

#include "interp_hooks/cpython/entries.h"

namespace opscope::python {
namespace {

using cpython::AsObject;
using cpython::Ref;

constexpr const char* kTraceOpcodes = "f_trace_opcodes";

// Each pointer owns a reference.
struct Appointment {
  PyObject* action;
  PyObject* frame;
  PyObject* traced_opcodes;
  Py_tracefunc previous_function;
  PyObject* previous_argument;
};

constinit thread_local Appointment t_due{};
constinit std::atomic<bool> g_due_in_main_thread = false;

// `context` is the exception that is passing, if any.
int Run(const Ref& action, PyObject* context) {
  const Ref result(PyObject_CallNoArgs(action.get()));
  if (!result) return -1;
  if (!PyExceptionInstance_Check(result.get())) return 0;
  if (context != nullptr && PyExceptionInstance_Check(context)) {
    PyException_SetContext(result.get(), Py_NewRef(context));
  }
  PyErr_SetObject(AsObject(Py_TYPE(result.get())), result.get());
  return -1;
}

int OnTrace(PyObject* /*self*/, PyFrameObject* frame, int event, PyObject* argument) {
  if (AsObject(frame) != t_due.frame) return 0;
  const Appointment due = std::exchange(t_due, {});
  const Ref action(due.action);
  const Ref kept_frame(due.frame);
  const Ref traced_opcodes(due.traced_opcodes);
  const Ref previous_argument(due.previous_argument);
  PyObject_SetAttrString(due.frame, kTraceOpcodes, due.traced_opcodes);
  PyEval_SetTrace(due.previous_function, due.previous_argument);
  return Run(action, event == PyTrace_EXCEPTION ? PyTuple_GetItem(argument, 1) : nullptr);
}

int OnPendingCall(void* action) {
  const int result = Run(Ref(static_cast<PyObject*>(action)), nullptr);
  g_due_in_main_thread = false;
  return result;
}

// opscope's own Python code would take the exception for a failure of its own.
Ref InnermostFrameOfProgram() {
  cpython::Entry entry = {cpython::Share(AsObject(PyEval_GetFrame()))};
  while (entry.frame && (cpython::Describe(entry).marks & internal::kMarkOwn) != 0) {
    entry.frame.reset(AsObject(PyFrame_GetBack(entry.python())));
  }
  return std::move(entry.frame);
}

}  // namespace

bool AtSafePoint(Ref action) {
  const Ref kept_frame = InnermostFrameOfProgram();
  PyObject* frame = kept_frame.get();
  if (frame == nullptr) {
    if (Py_AddPendingCall(OnPendingCall, action.get()) != 0) return false;
    g_due_in_main_thread = action.release() != nullptr;
    return true;
  }
  Ref traced_opcodes = cpython::OptionalAttribute(frame, kTraceOpcodes);
  if (!traced_opcodes || PyObject_SetAttrString(frame, kTraceOpcodes, Py_True) != 0) return false;
  const PyThreadState* thread = PyThreadState_Get();
  t_due = {action.release(), Py_NewRef(frame), traced_opcodes.release(), thread->c_tracefunc,
           Py_XNewRef(thread->c_traceobj)};
  PyEval_SetTrace(OnTrace, nullptr);
  return true;
}

bool IsBetweenSafePoints() {
  const PyThreadState* thread = PyGILState_GetThisThreadState();
  return t_due.action != nullptr || g_due_in_main_thread ||
         (thread != nullptr && thread->tracing > 0);
}

}  // namespace opscope::python
