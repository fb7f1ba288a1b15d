// Reads NumPy's arrays and scalars. The few fields needed have kept their places through NumPy 1
// and 2, so nothing is built against NumPy; LearnTypes() tests them.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstring>

#include "interp_hooks/cpython/object.h"
#include "opscope/source/extent.h"
#include "opscope/source/recorder.h"
#include "runtime/core/format/dtypes.h"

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
  int64_t size() const {
    int64_t size = 1;
    for (int axis = 0; axis < rank; ++axis) size *= shape[axis];
    return size;
  }
};

struct Types {
  PyTypeObject* array;
  PyTypeObject* scalar;
  PyTypeObject* descriptor;
  PyTypeObject* float64;
};
extern Types g_types;

// Takes a non-contiguous float64 array and a scalar of it. False if they are not laid out as above.
bool LearnTypes(PyObject* array, PyObject* scalar);

// Null for any other object.
inline const Array* AsArray(PyObject* object) {
  const bool is_array = !Py_IS_TYPE(object, g_types.float64) && !PyFloat_CheckExact(object) &&
                        PyObject_TypeCheck(object, g_types.array);
  return is_array ? reinterpret_cast<Array*>(object) : nullptr;
}

// PyType_IsSubtype() is slow, and most scalars are of one type.
inline bool IsScalar(PyObject* object) {
  return Py_IS_TYPE(object, g_types.float64) ||
         (!Py_IS_TYPE(object, g_types.array) && !PyFloat_CheckExact(object) &&
          PyObject_TypeCheck(object, g_types.scalar));
}

// A scalar's value follows its header, as does that of a Python float.
inline const char* ValueOf(PyObject* scalar) { return reinterpret_cast<char*>(scalar + 1); }

// A type's address above its DType, in one word so that threads without a GIL need no lock.
inline std::atomic<uint64_t>& KnownTypeAt(const PyTypeObject* type) {
  static constinit std::array<std::atomic<uint64_t>, 1024> known{};
  return known[reinterpret_cast<uint64_t>(type) * 0x9E3779B97F4A7C15 >> 54];
}

DType LookUpDType(PyTypeObject* type);

inline DType DTypeOfType(PyTypeObject* type) {
  const uint64_t known = KnownTypeAt(type).load(std::memory_order_relaxed);
  return known >> 8 == reinterpret_cast<uint64_t>(type) ? static_cast<DType>(known)
                                                        : LookUpDType(type);
}

// The type of the elements of an array or a scalar.
inline DType DTypeOf(const Array& array) {
  constexpr char kSwapped = std::endian::native == std::endian::little ? '>' : '<';
  if (array.descriptor->byte_order == kSwapped) return DType::kUnknown;
  return DTypeOfType(array.descriptor->scalar_type);
}

inline DType DTypeOf(PyObject* scalar) { return DTypeOfType(Py_TYPE(scalar)); }

inline void FillView(const void* element, DType dtype, internal::View& view) {
  view.data = dtype != DType::kUnknown ? element : nullptr;
  view.dtype = dtype;
  view.rank = 0;
}

inline void FillView(const Array& array, internal::View& view) {
  FillView(array.data, DTypeOf(array), view);
  if (array.rank > internal::kMaxRank) {
    return internal::AssignView(view, view.data, view.dtype, array.rank, array.shape,
                                array.byte_strides, 1);
  }
  for (; view.rank < array.rank; ++view.rank) {
    view.shape[view.rank] = array.shape[view.rank];
    view.byte_strides[view.rank] = array.byte_strides[view.rank];
  }
}

// These test bits, so that they raise no floating-point flag.
template <typename Bits>
Bits MagnitudeAt(const void* element) {
  Bits bits;
  std::memcpy(&bits, element, sizeof bits);
  return Bits(bits << 1) >> 1;
}

bool IsFiniteOfAnyType(const void* element, DType dtype);

inline bool IsFinite(const void* element, DType dtype) {
  return dtype == DType::kFloat64 ? MagnitudeAt<uint64_t>(element) < format::kFloat64Exponent
                                  : IsFiniteOfAnyType(element, dtype);
}

// Only of float32 and float64.
inline bool IsInfinite(const void* element, DType dtype) {
  if (dtype == DType::kFloat64) return MagnitudeAt<uint64_t>(element) == format::kFloat64Exponent;
  return dtype == DType::kFloat32 && MagnitudeAt<uint32_t>(element) == format::kFloat32Exponent;
}

// Whether the caller holds the only way to this array's memory, which the call must then have made.
bool IsFresh(const Array& array);

// Whether its memory is not NumPy's own: a mapped file, say, or another library's buffer.
bool IsBorrowed(const Array& array);

}  // namespace opscope::numpy
