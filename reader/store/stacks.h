// A process's recorded stacks, and the rules by which they are shown.
#pragma once

#include <vector>

#include "reader/store/process.h"
#include "runtime/core/frames/rules.h"

namespace opscope::reader {

// The rules that the process had, and those of this process's OPSCOPE_HIDE.
frames::Rules RulesOf(const Process& process);

// Outermost first, without the frames of the recorder.
std::vector<frames::Frame> StackOf(const Process& process, format::File file, uint32_t site);

// The innermost line of a library's model or algorithm. `place` is one of `stack`.
std::optional<frames::Frame> LibraryLineBelow(const frames::Frame& place,
                                              const std::vector<frames::Frame>& stack);

}  // namespace opscope::reader
