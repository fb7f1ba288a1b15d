// Between the adapter, which knows PyTorch but not Python, and the bridge, which knows Python but
// not PyTorch. Neither side throws.
#pragma once

#include "opscope/source/recorder.h"

namespace opscope::pytorch {

using TensorHandle = void*;  // A c10::TensorImpl: Python's Tensor._cdata.
using TensorHandles = internal::List<TensorHandle>;

// The path of the module that the calling thread is in, or null. It may take the GIL.
using ModuleFinder = const internal::Name* (*)();

struct OpaqueOp;

// Of the inputs and then of the outputs of an opaque op on the CPU.
struct Inspection {
  const internal::Stack* stack = nullptr;
  const void** not_finite;  // For each, its address if it is so. The caller makes the room.
};

struct Adapter {
  void (*set_module_finder)(ModuleFinder finder);
  // Makes later writes to the tensor's storage reach `sink`.
  void (*watch)(TensorHandle tensor, internal::Sink sink, const internal::Name* label);
  // Records that the tensor, as it is now, has reached `sink`.
  void (*observe)(const internal::Name* type, TensorHandle tensor, internal::Sink sink,
                  const internal::Name* label);
  // Around code that writes tensors without the dispatcher. The inputs are not kept alive.
  // With `hide_inside`, the ops that the thread runs meanwhile are not recorded.
  OpaqueOp* (*begin_opaque)(const internal::Name* type, TensorHandles inputs, bool hide_inside);
  void (*finish_opaque)(OpaqueOp* op, TensorHandles results, TensorHandles written,
                        Inspection& inspection);
  // Records it, with `intact` inputs that may be read after all. If `replayed`, the ops inside it
  // have been told of, and it only shows what they left.
  void (*end_opaque)(OpaqueOp* op, TensorHandles intact, bool replayed);
  // Calls nest. While paused nothing is recorded, and nothing is asked of a device.
  void (*pause)(bool paused);
  // A loader has handed the tensor out. If `in_order`, row i is from the data set's `samples[i]`.
  void (*deliver)(TensorHandle tensor, internal::List<int64_t> samples, bool in_order);
};

inline constexpr char kAdapterSymbol[] = "opscope_torch_adapter";

}  // namespace opscope::pytorch
