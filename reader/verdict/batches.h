// Follows a fault back to the samples of a data set.
#pragma once

#include "reader/verdict/verdict.h"

namespace opscope::reader {

// Loaders are read ahead, so the batch is found by the tensors that link it to the way.
std::optional<Batch> BatchOf(Trail& trail, const Way& way);

}  // namespace opscope::reader
