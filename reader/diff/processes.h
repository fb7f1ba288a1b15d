// Which process of one run stands for which of another.
#pragma once

#include <array>
#include <vector>

#include "reader/diff/diff.h"

namespace opscope::diff {

// Tells `diff` of the processes that have no partner, and of workers that agree as a whole.
std::vector<std::array<const reader::Process*, 2>> PairProcesses(const reader::Recording& a,
                                                                 const reader::Recording& b,
                                                                 const condition::Condition& where,
                                                                 Diff& diff);

}  // namespace opscope::diff
