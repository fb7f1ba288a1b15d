// Finds which op of one run stands for which of another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"

namespace opscope::diff {

// An op, as hashes that mean the same in both runs. None depends on a line's number.
struct Step {
  uint64_t site = 0;      // Its kind, and the text of every line of the user's on its stack.
  uint64_t outputs = 0;   // Their summaries.
  uint64_t sequence = 0;  // Tells it from the thread's other ops, with those that left the window.
  uint32_t kind = 0;      // Only ops of one kind are paired.
  uint32_t line = 0;      // The innermost of those lines.
  uint32_t shapes = 0;
  uint32_t position = 0;  // In its process's Timeline.
  bool has_text = false;
};

using Steps = std::span<const Step>;

// Gets every op once, in order. One of the two is null for an op that the other run lacks.
using PairVisitor = absl::FunctionRef<void(const Step* a, const Step* b)>;

// Ops of one site are paired in order, whatever their values, so a loop that is off by one shows as
// a difference. What lies between them is paired by likeness. Takes time linear in the ops.
void Align(Steps a, Steps b, PairVisitor visit);

// For threads whose earlier ops are gone: pairs the ops that have the same number and site.
void AlignByNumber(Steps a, Steps b, PairVisitor visit);

}  // namespace opscope::diff
