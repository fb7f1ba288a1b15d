// A recording's ops and regions in Chrome's JSON trace format, which Perfetto opens.
#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "reader/store/recording.h"

namespace opscope::exports {

// `write` gets the text piece by piece.
void WriteChromeTrace(const reader::Recording& recording, bool with_modules,
                      absl::FunctionRef<void(std::string_view)> write);

}  // namespace opscope::exports
