// An extension module that turns C++ exceptions into Python's, as binding libraries do.
#include <Python.h>

#include <stdexcept>

namespace {

[[gnu::noinline]] void Factorise(long size) {
  if (size < 0) throw std::invalid_argument("negative size");  // throws
  if (size == 0) throw 7;
}

// fail(-1) throws, fail(0) throws, catches and then fails for another reason.
PyObject* Fail(PyObject* /*module*/, PyObject* size) {
  try {
    Factorise(PyLong_AsLong(size));  // calls Factorise
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
    return nullptr;
  } catch (int) {  // NOLINT(bugprone-empty-catch): handled, and no cause of the error below.
  }
  PyErr_SetString(PyExc_ValueError, "not from a throw");
  return nullptr;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): Python's name.
PyMODINIT_FUNC PyInit_thrower() {
  static PyMethodDef methods[] = {{"fail", Fail, METH_O}, {}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "thrower", nullptr, 0, methods};
  return PyModule_Create(&definition);
}
