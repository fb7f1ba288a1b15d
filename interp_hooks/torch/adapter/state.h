// The storages that hold a model's or an optimizer's state.
#pragma once

#include "tensors.h"

namespace opscope::pytorch {

struct StateEntry {
  internal::Sink sink = internal::Sink::kNone;
  const internal::Name* label = nullptr;
};

void Watch(const at::Tensor& tensor, StateEntry entry);

// What a write to `tensor` reaches. A leaf with a gradient is a parameter even if not watched.
StateEntry StateOf(const at::Tensor& tensor);

}  // namespace opscope::pytorch
