// Threads are numbered as they happen to start, and a pool hands out work as it comes.
#pragma once

#include "reader/diff/steps.h"

namespace opscope::diff {

// `track` numbers the pairs of threads; those of one are visited together and in order.
using TrackVisitor = absl::FunctionRef<void(size_t track, const Step* a, const Step* b)>;

// Gets every op once. Threads are paired by what they did, and aligned. An op that is left without
// its equal is then paired with an equal one of another thread, or else one of its site.
// If `firsts_paired`, the threads at the front are partners, and have track 0.
void AlignThreads(const Threads& a, const Threads& b, bool firsts_paired, TrackVisitor visit);

}  // namespace opscope::diff
