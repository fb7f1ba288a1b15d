// Reads NumPy's arrays and scalars. The few fields needed have kept their places through NumPy 1
// and 2, so nothing is built against NumPy; LearnTypes() tests them.
#pragma once

#include "interp_hooks/cpython/object.h"
#include "opscope/source/extent.h"
#include "opscope/source/recorder.h"

namespace opscope::numpy {

// How PyArray_Descr begins.
struct Descriptor {
  PyObject head;
  PyTypeObject* scalar_type;
  char kind;
  char code;
  char byte_order;
};

// How PyArrayObject begins.
struct Array {
  PyObject head;
  char* data;
  int rank;
  int64_t* shape;
  int64_t* byte_strides;
  PyObject* base;
  Descriptor* descriptor;
  int flags;

  bool owns_data() const { return (flags & 4) != 0; }
  int64_t size() const;
};

struct Types {
  PyTypeObject* array;
  PyTypeObject* scalar;
  PyTypeObject* descriptor;
};
extern Types g_types;

// Takes a non-contiguous float64 array and a scalar of it. False if they are not laid out as above.
bool LearnTypes(PyObject* array, PyObject* scalar);

// Null for any other object.
inline const Array* AsArray(PyObject* object) {
  return PyObject_TypeCheck(object, g_types.array) ? reinterpret_cast<Array*>(object) : nullptr;
}

inline bool IsScalar(PyObject* object) { return PyObject_TypeCheck(object, g_types.scalar); }

// A scalar's value follows its header, as does that of a Python float.
inline const char* ValueOf(PyObject* scalar) { return reinterpret_cast<char*>(scalar + 1); }

// The type of the elements of an array or a scalar.
DType DTypeOf(const Array& array);
DType DTypeOf(PyObject* scalar);

void FillView(const Array& array, internal::View& view);
void FillView(const void* element, DType dtype, internal::View& view);

// Tests bits, so that it raises no floating-point flag.
bool IsFinite(const void* element, DType dtype);
bool IsInfinite(const void* element, DType dtype);  // Only of float32 and float64.

// Whether the caller holds the only way to this array's memory, which the call must then have made.
bool IsFresh(const Array& array);

// Whether its memory is not NumPy's own: a mapped file, say, or another library's buffer.
bool IsBorrowed(const Array& array);

}  // namespace opscope::numpy
