#pragma once

#include "opscope/internal/view.h"

namespace opscope::internal {

// For Check() while the engine, with its faster summary, is not loaded.
bool AllFinite(const View& view) noexcept;

}  // namespace opscope::internal
