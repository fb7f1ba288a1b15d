// Whether a tensor has only finite elements, several times as fast as its summary tells.
#pragma once

#include "opscope/internal/view.h"

namespace opscope::tensor {

// Tests bits, so it leaves the floating-point environment alone. True for a view without values.
bool IsFinite(const internal::View& view) noexcept;

}  // namespace opscope::tensor
