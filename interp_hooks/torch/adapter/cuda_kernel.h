// Summarises a CUDA tensor in one kernel launch, where PyTorch's own ops take a dozen. The kernel
// is compiled at run time by the NVRTC that comes with PyTorch, so no CUDA toolkit is needed.
#pragma once

#include "tensors.h"

namespace opscope::pytorch {

// `dense` has no gaps or overlaps. Returns the numbers of each chunk, as device_summary.cc lays
// them out, or an undefined tensor where the kernel cannot be used.
at::Tensor LaunchCudaSummary(const at::Tensor& dense);

}  // namespace opscope::pytorch
