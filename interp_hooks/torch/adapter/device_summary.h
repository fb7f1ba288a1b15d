// Summarises a tensor on its device, without waiting for that device.
#pragma once

#include <vector>

#include "tensors.h"

namespace opscope::pytorch {

// Enqueues the work on the current stream. Appends small float64 tensors to `pieces`, and returns
// how many numbers they hold together.
int64_t StartSummary(const at::Tensor& tensor, std::vector<at::Tensor>& pieces);

// `numbers` are those pieces, end to end, of a tensor with `size` elements.
internal::Summary FinishSummary(c10::ArrayRef<double> numbers, uint64_t size);

}  // namespace opscope::pytorch
