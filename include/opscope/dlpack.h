// Lets DLPack's tensors stand wherever a Tensor does, without a copy. One that is not in CPU
// memory, has several lanes or an element type that opscope lacks is recorded without values.
#pragma once

// A framework may have brought its own copy, such as <ATen/dlpack.h>.
#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif

#include "opscope/tensor.h"

namespace opscope::internal {

// By number, since older headers lack the later names.
constexpr DType DTypeOfDLPack(int code, int bits) {
  struct Entry {
    int code;
    DType dtype;
  };
  constexpr Entry kEntries[] = {
      {0, DType::kInt8},           {0, DType::kInt16},           {0, DType::kInt32},
      {0, DType::kInt64},          {1, DType::kUInt8},           {1, DType::kUInt16},
      {1, DType::kUInt32},         {1, DType::kUInt64},          {2, DType::kFloat16},
      {2, DType::kFloat32},        {2, DType::kFloat64},         {4, DType::kBFloat16},
      {5, DType::kComplex64},      {5, DType::kComplex128},      {6, DType::kBool},
      {10, DType::kFloat8E4M3FN},  {11, DType::kFloat8E4M3FNUZ}, {12, DType::kFloat8E5M2},
      {13, DType::kFloat8E5M2FNUZ}};
  for (const Entry& entry : kEntries) {
    if (entry.code == code && 8 * ElementBytes(entry.dtype) == bits) return entry.dtype;
  }
  return DType::kUnknown;
}

template <>
struct TensorAdapter<DLTensor> {
  static void Fill(const DLTensor& tensor, View& view) {
    const DType dtype = tensor.dtype.lanes == 1
                            ? DTypeOfDLPack(tensor.dtype.code, tensor.dtype.bits)
                            : DType::kUnknown;
    const DLDeviceType device = tensor.device.device_type;
    // Pinned memory belongs to the CPU too.
    const bool on_cpu = device == kDLCPU || device == kDLCUDAHost || device == kDLROCMHost;
    const bool readable = on_cpu && dtype != DType::kUnknown && tensor.data != nullptr;
    AssignView(view,
               readable ? static_cast<const char*>(tensor.data) + tensor.byte_offset : nullptr,
               dtype, tensor.ndim, tensor.shape, tensor.strides, ElementBytes(dtype));
  }
};

template <>
struct TensorAdapter<DLManagedTensor> {
  static void Fill(const DLManagedTensor& tensor, View& view) {
    TensorAdapter<DLTensor>::Fill(tensor.dl_tensor, view);
  }
};

#ifdef DLPACK_MAJOR_VERSION
template <>
struct TensorAdapter<DLManagedTensorVersioned> {
  static void Fill(const DLManagedTensorVersioned& tensor, View& view) {
    if (tensor.version.major == DLPACK_MAJOR_VERSION) {
      TensorAdapter<DLTensor>::Fill(tensor.dl_tensor, view);
    } else {  // Its fields may lie elsewhere.
      AssignView(view, nullptr, DType::kUnknown, 0, nullptr, nullptr, 1);
    }
  }
};
#endif

}  // namespace opscope::internal
