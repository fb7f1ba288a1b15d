// Embeds CPython as a user's program would.
//
//   python_host SCRIPT [start | twice]
//
// Runs SCRIPT and calls its main(). The script can import `host`, whose call(f) calls f from C++,
// stack() prints the present traceback, and record() records a NaN with the GIL released.
#include <Python.h>
#include <opscope/opscope.h>
#include <opscope/traceback.h>

#include <atomic>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <mutex>
#include <string_view>
#include <thread>

namespace {

std::mutex g_mutex;

[[gnu::noinline]] PyObject* CallBack(PyObject* /*module*/, PyObject* function) {
  PyObject* result = PyObject_CallFunction(function, nullptr);  // in CallBack
  std::cout.flush();
  return result;
}

PyObject* PrintStack(PyObject* /*module*/, PyObject* /*unused*/) {
  std::cout << opscope::CurrentTraceback() << std::endl;
  Py_RETURN_NONE;
}

[[gnu::noinline]] void RecordNan() {
  const double value[] = {NAN};
  opscope::Record("Nan", {}, {value});
  opscope::Check("value", value);
}

PyObject* Record(PyObject* /*module*/, PyObject* /*unused*/) {
  PyThreadState* thread = PyEval_SaveThread();
  RecordNan();
  PyEval_RestoreThread(thread);
  Py_RETURN_NONE;
}

// Records under a lock for which another thread waits while it holds the GIL.
PyObject* RecordUnderLock(PyObject* /*module*/, PyObject* /*unused*/) {
  PyThreadState* thread = PyEval_SaveThread();
  std::unique_lock lock(g_mutex);
  std::atomic<bool> has_gil = false;
  std::thread waiter([&has_gil] {
    const PyGILState_STATE state = PyGILState_Ensure();
    has_gil = true;
    const std::lock_guard waiting(g_mutex);
    PyGILState_Release(state);
  });
  while (!has_gil) std::this_thread::yield();
  RecordNan();
  lock.unlock();
  waiter.join();
  PyEval_RestoreThread(thread);
  Py_RETURN_NONE;
}

// Each way to call that the library makes from parts; returns what f gave for each.
PyObject* CallEveryWay(PyObject* /*module*/, PyObject* f) {
  PyObject* name = PyUnicode_FromString("__call__");
  PyObject* results = Py_BuildValue(
      "[NNNNNNNN]", PyObject_CallFunction(f, ""), PyObject_CallFunction(f, "i", 1),
      PyObject_CallFunction(f, "isd", 1, "a", 2.5), PyObject_CallFunction(f, "(ii)", 1, 2),
      PyObject_CallFunction(f, "((ii))", 1, 2), PyObject_CallMethod(f, "__call__", "d", 0.5),
      PyObject_CallFunctionObjArgs(f, Py_None, Py_True, nullptr),
      PyObject_CallMethodObjArgs(f, name, Py_False, nullptr));
  Py_DECREF(name);
  return results;
}

PyObject* MakeModule() {
  static PyMethodDef methods[] = {{"call", CallBack, METH_O},
                                  {"call_every_way", CallEveryWay, METH_O},
                                  {"stack", PrintStack, METH_NOARGS},
                                  {"record", Record, METH_NOARGS},
                                  {"record_under_lock", RecordUnderLock, METH_NOARGS},
                                  {}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "host", nullptr, 0, methods};
  return PyModule_Create(&definition);
}

[[gnu::noinline]] bool RunScript(const char* path) {
  if (PyRun_SimpleFileEx(std::fopen(path, "r"), path, 1) != 0) return false;  // in RunScript
  PyObject* result =
      PyObject_CallMethod(PyImport_AddModule("__main__"), "main", nullptr);  // calls main
  Py_XDECREF(result);
  return result != nullptr;
}

void RecordOutsidePython() {
  opscope::Record("Outside", {}, {1.0});
  std::thread([] { opscope::Record("Outside", {}, {1.0}); }).join();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view variant = argc > 2 ? argv[2] : "";
  bool succeeded = true;
  for (int round = 0; round < (variant == "twice" ? 2 : 1); ++round) {
    RecordOutsidePython();
    PyImport_AppendInittab("host", MakeModule);
    Py_Initialize();
    if (variant == "start") opscope::Start({argv[3]});
    RecordOutsidePython();
    succeeded = RunScript(argv[1]);  // in main
    if (PyErr_Occurred() != nullptr) PyErr_Print();
    Py_Finalize();
    RecordOutsidePython();
  }
  return succeeded ? 0 : 3;
}
