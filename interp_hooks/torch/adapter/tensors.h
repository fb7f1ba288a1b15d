// The kinds of tensor, and how each becomes an operand.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <algorithm>
#include <vector>

#include "engine.h"
#include "opscope/source/extent.h"

namespace opscope::pytorch {

enum class TensorKind : uint8_t {
  kReal,
  kWrapper,  // A subclass or a transform's tensor. The ops nested in its op have the real data.
  kMeta,     // Has no values at all.
};

TensorKind KindOf(const at::Tensor& tensor);

inline bool HasFractions(const at::Tensor& tensor) {
  return tensor.is_floating_point() || tensor.is_complex();
}

// Whether only a device may read its values.
bool IsOnDevice(const at::Tensor& tensor);

inline c10::Stream CurrentStream(c10::Device device) {
  return c10::impl::VirtualGuardImpl(device.type()).getStream(device);
}

// One input or output of an op.
struct Slot {
  Slot() {}  // Spares `view` the zeroing that `= default` would bring.

  internal::View view;
  internal::Summary summary;
  bool summarised = false;
  bool by_value = false;
  bool unread = false;
  internal::Sink sink = internal::Sink::kNone;
  at::Tensor on_device;  // The values, if only their device may read them.
  bool is_on_device = false;
  bool readable = false;   // Though it is summarised.
  internal::Extent whole;  // Its storage, if it is only part of that.
  at::Tensor kept;         // For a breakpoint: the values, if `view` does not lead to them.

  internal::Operand AsOperand() const {
    internal::Operand operand;
    operand.view = &view;
    operand.summary = summarised ? &summary : nullptr;
    operand.sink = sink;
    operand.by_value = by_value;
    operand.unread = unread;
    operand.on_device = is_on_device;
    operand.whole = whole;
    operand.readable = readable;
    return operand;
  }
};

// Of a sparse or nested tensor, the stored values are taken. Where there are none to read, as in
// a quantised tensor, the view has only a shape.
void Describe(const at::Tensor& tensor, Slot& slot);

inline bool IsOverwritten(const Slot& input, const std::vector<Slot>& outputs) {
  return std::any_of(outputs.begin(), outputs.end(), [&](const Slot& output) {
    return Overlap(ExtentOf(input.view), ExtentOf(output.view));
  });
}

// Null for a tensor that has none.
inline c10::StorageImpl* StorageOf(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->unsafe_storage().unsafeGetStorageImpl();
}

// Keeps the storage's address from being used again, but not its memory from being freed.
using WeakStorage = c10::weak_intrusive_ptr<c10::StorageImpl>;

inline WeakStorage WeakStorageOf(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->unsafe_storage().getWeakStorageImpl();
}

// In its scope our own ops pass autograd, autocast, tracing, transforms and Python modes by.
class PlainDispatch {
 public:
  PlainDispatch()
      : keys_(c10::DispatchKeySet(c10::DispatchKey::BackendSelect),
              c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset) {}

 private:
  c10::impl::ForceDispatchKeyGuard keys_;
};

}  // namespace opscope::pytorch
