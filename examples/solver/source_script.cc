#include "source_script.h"

#include <Python.h>
#include <opscope/traceback.h>

namespace {

// With opscope::python linked, PyErr_Print() shows our frames too and leaves out heatkit's.
PyObject* Checked(PyObject* result) {
  if (result != nullptr) return result;
  PyErr_Print();
  throw ScriptError();
}

PyObject* MemoryOf(const Eigen::ArrayXd& array, int access) {
  char* bytes = reinterpret_cast<char*>(const_cast<double*>(array.data()));
  return PyMemoryView_FromMemory(bytes, array.size() * Py_ssize_t{sizeof(double)}, access);
}

}  // namespace

SourceScript::SourceScript(const char* path) {
  opscope::HideFrames("heatkit");

  PyConfig config;
  PyConfig_InitIsolatedConfig(&config);
  config.write_bytecode = 0;
  // Else Python takes its standard library from whichever python3 comes first on PATH.
  PyConfig_SetString(&config, &config.program_name, L"solver");
  const PyStatus status = Py_InitializeFromConfig(&config);
  if (PyStatus_Exception(status)) Py_ExitStatusException(status);

  PyObject* folder = Checked(PyUnicode_DecodeFSDefault(HEATKIT_DIR));
  PyList_Insert(PySys_GetObject("path"), 0, folder);
  Py_DECREF(folder);
  PyObject* heatkit = Checked(PyImport_ImportModule("heatkit"));
  model_ = Checked(PyObject_CallMethod(heatkit, "Model", "N", PyUnicode_DecodeFSDefault(path)));
  Py_DECREF(heatkit);
}

SourceScript::~SourceScript() {
  Py_DECREF(model_);
  Py_Finalize();
}

void SourceScript::Evaluate(double time, const Eigen::ArrayXd& position,
                            const Eigen::ArrayXd& temperature, Eigen::ArrayXd& heating) const {
  PyObject* result =
      PyObject_CallMethod(model_, "evaluate", "dNNN", time, MemoryOf(position, PyBUF_READ),
                          MemoryOf(temperature, PyBUF_READ), MemoryOf(heating, PyBUF_WRITE));
  Py_DECREF(Checked(result));
}
