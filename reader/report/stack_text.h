// The stack of a recorded op, for a terminal.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "reader/report/page.h"
#include "reader/report/report.h"

namespace opscope::reader {

// Returns how many frames it hid. `source_line` gives an empty text for a line that is not known.
size_t WriteFrames(std::span<const frames::Frame> frames, const frames::Rules& rules,
                   const TextOptions& options,
                   const std::function<std::string(const frames::Frame&)>& source_line, Page& page);

}  // namespace opscope::reader
