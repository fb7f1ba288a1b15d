// Which non-finite values are faults. docs/commands.md states the rule.
#pragma once

#include <optional>
#include <vector>

#include "reader/verdict/trail.h"

namespace opscope::reader {

// The surest first.
enum class SymptomKind : uint8_t {
  kSink,         // It reached a check, a loss, a parameter or other state.
  kLastResult,   // It is what the program ended with.
  kCirculating,  // A NaN in a loop's state.
  kSpreading,    // Nothing had absorbed it when the run ended.
};

struct Symptom {
  SymptomKind kind;
  Mark mark;
};

// The first value that was not finite at a sink.
std::optional<Symptom> FirstAtSink(Trail& trail);

// The values that count as faults though they reached no sink, one for each origin, surest first.
std::vector<Symptom> LastResults(Trail& trail);

// What this process may have sent to the one that `received` it: the last computed value of the
// same kind before then that no op here went on to read.
std::optional<Mark> LooseEndFor(Trail& trail, const Mark& received);

}  // namespace opscope::reader
