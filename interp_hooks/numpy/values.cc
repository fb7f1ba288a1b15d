#include "interp_hooks/numpy/values.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "runtime/core/format/dtypes.h"

namespace opscope::numpy {

Types g_types;

namespace {

// By name, which also finds bfloat16 and the 8-bit floats of ml_dtypes.
DType DTypeNamed(std::string_view name) {
  if (!name.starts_with("numpy.") && !name.starts_with("ml_dtypes.")) return DType::kUnknown;
  name.remove_prefix(name.find('.') + 1);
  if (name == "bool_") return DType::kBool;
  if (name == "longlong") return DType::kInt64;
  if (name == "ulonglong") return DType::kUInt64;
  const auto* info = std::ranges::find(format::kDTypes, name, &format::DTypeInfo::name);
  return info != format::kDTypes.end() ? info->dtype : DType::kUnknown;
}

}  // namespace

DType LookUpDType(PyTypeObject* type) {
  const DType dtype = DTypeNamed(type->tp_name);
  Py_INCREF(type);  // Its address must not be used again.
  KnownTypeAt(type).store(reinterpret_cast<uint64_t>(type) << 8 | static_cast<uint8_t>(dtype),
                          std::memory_order_relaxed);
  return dtype;
}

bool LearnTypes(PyObject* array, PyObject* scalar) {
  const cpython::Ref descriptor = cpython::OptionalAttribute(array, "dtype");
  const cpython::Ref base = cpython::OptionalAttribute(array, "base");
  Py_buffer buffer;
  if (PyObject_GetBuffer(array, &buffer, PyBUF_STRIDES) != 0) {
    PyErr_Clear();
    return false;
  }
  const auto& fields = *reinterpret_cast<Array*>(array);
  // In this order, no pointer is followed before its neighbours have proved to be in place.
  const bool as_expected =
      fields.data == buffer.buf && fields.rank == buffer.ndim && fields.base == base.get() &&
      cpython::AsObject(fields.descriptor) == descriptor.get() &&
      std::equal(buffer.shape, buffer.shape + buffer.ndim, fields.shape) &&
      std::equal(buffer.strides, buffer.strides + buffer.ndim, fields.byte_strides) &&
      fields.descriptor->scalar_type == Py_TYPE(scalar) && fields.descriptor->byte_order == '=' &&
      DTypeOf(fields) == DType::kFloat64 && !fields.owns_data() &&
      reinterpret_cast<Array*>(fields.base)->owns_data() &&
      std::memcmp(ValueOf(scalar), fields.data, sizeof(double)) == 0;
  PyBuffer_Release(&buffer);
  if (!as_expected) return false;

  const auto root = [](PyTypeObject* type) {
    while (type->tp_base != &PyBaseObject_Type) type = type->tp_base;
    return type;
  };
  g_types = {Py_TYPE(array), root(Py_TYPE(scalar)), root(Py_TYPE(descriptor.get())),
             Py_TYPE(scalar)};
  return true;
}

bool IsFiniteOfAnyType(const void* element, DType dtype) {
  uint64_t bits = 0;
  const format::DTypeInfo& info = format::InfoOf(dtype);
  const size_t bytes = internal::ElementBytes(dtype) / info.parts;
  for (int part = 0; info.mask != 0 && part < info.parts; ++part) {
    std::memcpy(&bits, static_cast<const char*>(element) + part * bytes, bytes);
    if ((bits & info.mask) == info.pattern) return false;
  }
  return true;
}

bool IsFresh(const Array& array) {
  if (Py_REFCNT(const_cast<PyObject*>(&array.head)) != 1) return false;
  if (array.owns_data()) return true;
  const Array* base = array.base != nullptr ? AsArray(array.base) : nullptr;
  return base != nullptr && IsFresh(*base);
}

bool IsBorrowed(const Array& array) {
  // An unpickled array lies in such an object.
  if (array.owns_data() ||
      (array.base != nullptr && (PyBytes_Check(array.base) || PyByteArray_Check(array.base))))
    return false;
  const Array* base = array.base != nullptr ? AsArray(array.base) : nullptr;
  return base == nullptr || IsBorrowed(*base);
}

}  // namespace opscope::numpy
