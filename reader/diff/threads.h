// Threads are numbered as they happen to start, and a pool hands out work as it comes.
#pragma once

#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "reader/diff/steps.h"

namespace opscope::diff {

// By what they did. A thread without a partner gets an empty one.
std::vector<std::pair<const Thread*, const Thread*>> PairThreads(const Threads& a,
                                                                 const Threads& b);

// Which thread of a process gave which result.
class Results {
 public:
  explicit Results(const Threads& threads);

  // Whether a thread other than `thread` ran an op of this kind to the same outputs.
  bool HasElsewhere(const Step& step, const Thread* thread) const;

 private:
  absl::flat_hash_map<uint64_t, const Thread*> threads_;  // Null for several.
};

}  // namespace opscope::diff
