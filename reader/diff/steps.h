// A process's ops in the form in which they are aligned.
#pragma once

#include <array>
#include <vector>

#include "reader/diff/align.h"
#include "reader/query/op_table.h"

namespace opscope::diff {

struct Thread {
  std::vector<Step> steps;
  bool has_gaps = false;  // Some of its ops have left the window.
};

using Threads = std::vector<Thread>;

// Of the same process in the two runs, in the order of their first op. Ops whose outputs may be
// uninitialised memory are left out.
std::array<Threads, 2> ReadSteps(reader::OpTable& a, reader::OpTable& b);

}  // namespace opscope::diff
