#include "python/src/values.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <string_view>

namespace opscope::python {
namespace {

using cpython::Ref;

// DLPack's DLTensor, whose layout is fixed, so that building needs no header of DLPack.
struct DlpackTensor {
  char* data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint8_t kind;
  uint8_t bits;
  uint16_t lanes;
  const int64_t* shape;
  const int64_t* strides;
  uint64_t byte_offset;
};

// The values of DLDataTypeCode.
enum Kind : uint8_t { kInt = 0, kUInt = 1, kFloat = 2, kBFloat = 4, kComplex = 5, kBool = 6 };

DType DTypeOf(int kind, Py_ssize_t bytes) {
  using enum DType;
  static constexpr auto kTypes = std::to_array<std::pair<int, DType>>({{kFloat, kFloat32},
                                                                       {kFloat, kFloat64},
                                                                       {kInt, kInt8},
                                                                       {kInt, kInt16},
                                                                       {kInt, kInt32},
                                                                       {kInt, kInt64},
                                                                       {kUInt, kUInt8},
                                                                       {kUInt, kUInt16},
                                                                       {kUInt, kUInt32},
                                                                       {kUInt, kUInt64},
                                                                       {kFloat, kFloat16},
                                                                       {kBFloat, kBFloat16},
                                                                       {kComplex, kComplex64},
                                                                       {kComplex, kComplex128},
                                                                       {Kind::kBool, DType::kBool},
                                                                       {10, kFloat8E4M3FN},
                                                                       {11, kFloat8E4M3FNUZ},
                                                                       {12, kFloat8E5M2},
                                                                       {13, kFloat8E5M2FNUZ}});
  for (const auto& [its_kind, dtype] : kTypes) {
    if (its_kind == kind && internal::ElementBytes(dtype) == bytes) return dtype;
  }
  return kUnknown;
}

// From a format of the struct module. Both supported machines are little-endian.
DType DTypeOf(const Py_buffer& buffer) {
  std::string_view format = buffer.format != nullptr ? buffer.format : "B";
  if (format.size() > 1 && format.find_first_of("@=<^") == 0) format.remove_prefix(1);
  if (format == "Zf" || format == "Zd") return DTypeOf(kComplex, buffer.itemsize);
  static constexpr std::array<std::pair<std::string_view, Kind>, 4> kLetters = {
      {{"fde", kFloat}, {"bhilqn", kInt}, {"BHILQN", kUInt}, {"?", kBool}}};
  for (const auto& [letters, kind] : kLetters) {
    if (format.size() == 1 && std::ranges::find(letters, format[0]) != letters.end()) {
      return DTypeOf(kind, buffer.itemsize);
    }
  }
  return DType::kUnknown;
}

}  // namespace

template <typename T>
bool Value::Hold(T number) {
  std::memcpy(number_, &number, sizeof(number));
  view_.data = number_;
  view_.dtype = internal::kDTypeOf<T>;
  is_copy_ = true;
  return true;
}

bool Value::ReadNumber(PyObject* object) {
  if (PyFloat_Check(object)) return Hold(PyFloat_AS_DOUBLE(object));
  if (PyBool_Check(object)) return Hold(object == Py_True);
  if (PyLong_Check(object)) {
    int overflow = 0;
    const int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow == 0) return Hold(integer);
    const double real = PyLong_AsDouble(object);
    if (PyErr_Occurred() == nullptr) return Hold(real);
    PyErr_Clear();
    return Hold(overflow * std::numeric_limits<double>::max());  // An integer is always finite.
  }
  return PyComplex_Check(object) &&
         Hold(std::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)));
}

bool Value::ReadBuffer(PyObject* object) {
  if (PyObject_CheckBuffer(object) == 0) return false;
  if (PyObject_GetBuffer(object, &buffer_, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    buffer_.obj = nullptr;
    return false;
  }
  const DType dtype = DTypeOf(buffer_);
  if (dtype == DType::kUnknown) {
    PyBuffer_Release(&buffer_);
    return false;
  }
  internal::AssignView(view_, buffer_.buf, dtype, buffer_.ndim, buffer_.shape, buffer_.strides,
                       buffer_.strides != nullptr ? 1 : buffer_.itemsize);
  is_copy_ |= buffer_.ndim == 0 && buffer_.readonly != 0;  // One of NumPy's scalars.
  return true;
}

// The capsule is only borrowed, so its own destructor frees the tensor.
bool Value::ReadCapsule(PyObject* object) {
  constexpr std::array kHostMemory = {1, 3, 11};  // CPU, and pinned for CUDA or ROCm.
  if (PyCapsule_IsValid(object, "dltensor") == 0) return false;
  const auto* tensor = static_cast<const DlpackTensor*>(PyCapsule_GetPointer(object, "dltensor"));
  const DType dtype = DTypeOf(tensor->kind, tensor->bits / 8);
  if (dtype == DType::kUnknown || tensor->lanes != 1 ||
      std::find(kHostMemory.begin(), kHostMemory.end(), tensor->device_type) == kHostMemory.end()) {
    return false;
  }
  internal::AssignView(view_, tensor->data + tensor->byte_offset, dtype, tensor->rank,
                       tensor->shape, tensor->strides, tensor->bits / 8);
  return true;
}

bool Value::Read(PyObject* object) {
  if (ReadNumber(object) || ReadBuffer(object) || ReadCapsule(object)) return true;
  const Ref helper(PyImport_ImportModule("opscope._values"));
  converted_.reset(helper ? PyObject_CallMethod(helper.get(), "convert", "(O)", object) : nullptr);
  PyObject* readable = nullptr;
  int is_copy = 0;
  if (!converted_ || PyArg_ParseTuple(converted_.get(), "Op", &readable, &is_copy) == 0) {
    return false;
  }
  is_copy_ = is_copy != 0;
  if (ReadNumber(readable) || ReadBuffer(readable) || ReadCapsule(readable)) return true;
  PyErr_Format(PyExc_TypeError, "cannot read the elements of this %s as numbers",
               Py_TYPE(object)->tp_name);
  return false;
}

}  // namespace opscope::python
