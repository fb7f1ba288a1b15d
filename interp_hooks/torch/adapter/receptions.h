// A collective fills its tensors after its op has returned, so they cannot be read then. Each is
// recorded when the program next uses it, which it may do only after waiting for the collective.
#pragma once

#include "op.h"

namespace opscope::pytorch {

void ExpectReception(const internal::Name* type, Site site, const at::Tensor& tensor);

bool ExpectsReceptions();

// Records each collective that has written to `tensor`.
void RecordReceptions(const at::Tensor& tensor);

}  // namespace opscope::pytorch
