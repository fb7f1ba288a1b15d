// The answer to "why did this run go wrong?", as data that stands without the recording.
#pragma once

#include <complex>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reader/store/op.h"
#include "reader/store/recording.h"
#include "reader/verdict/trail.h"
#include "runtime/core/condition/condition.h"
#include "runtime/core/frames/frame.h"
#include "runtime/core/frames/rules.h"

namespace opscope::reader {

// One operand of one op, and where in the program that was.
struct Sighting : Mark {
  size_t process = 0;  // In Recording::processes().
  int rank = 0;
  int64_t pid = 0;
  std::string region;
  // The innermost frame of the user's own code, and the text of its line.
  std::optional<frames::Frame> place;
  std::string code;
  // The innermost line of a library's model or algorithm below that, likewise.
  std::optional<frames::Frame> inner;
  std::string inner_code;
};

// The first element of an origin's output that is not finite.
struct BadElement {
  std::vector<int64_t> index;
  // For an element-wise op, what each input held there, if it was kept.
  std::vector<std::optional<std::complex<double>>> operands;
};

// What the origin's line gave at an earlier execution.
struct Sample {
  uint64_t ordinal = 0;
  int64_t step = 0;
  uint64_t executions_before = 0;  // Among those that the recording keeps.
  Range range;
  uint64_t id = 0;
};

// The batch of a loader that an origin was working on, as indices in the data set.
struct Batch {
  std::vector<int64_t> samples;
  std::vector<int64_t> culprits;  // Those whose rows are not finite, where that is certain.
};

struct Origin {
  Sighting birth;
  std::optional<Sighting> cause;     // The mask or other non-finite input.
  std::vector<frames::Frame> stack;  // Whole, outermost first.
  frames::Rules rules;               // For filtering it.
  std::map<std::pair<std::string, int>, std::string>
      source;                  // Its lines, and those around `place`.
  std::vector<Sample> growth;  // Oldest first.
  std::optional<BadElement> element;
  std::optional<Batch> batch;
};

struct Fault {
  judge::Fate harm = judge::Fate::kState;
  bool ended_program = false;
  uint64_t times = 1;                // Births at its origin's site, among the ops that are kept.
  std::optional<Origin> origin;      // None if the recording has lost it.
  std::vector<Sighting> way;         // From the origin to the symptom, with both. Never empty.
  bool way_has_gap = false;          // After its first op.
  std::vector<Sighting> candidates;  // Other births that may be to blame.
  std::set<int> other_ranks;         // Where a fault showed as well.
};

// A non-finite value that did no harm.
struct HarmlessBirth {
  Sighting first;
  uint64_t times = 0;
  bool handled = false;  // The program tested for it, or skipped it.
};

// An uncaught exception, a fatal signal or a failing exit.
struct Failure {
  int signal = 0;  // 0 for the others.
  bool exited = false;
  int rank = 0;
  int64_t pid = 0;
  std::vector<frames::Error> chain;  // The error, then its cause, and so on. Never empty.
  frames::Rules rules;
  std::map<std::pair<std::string, int>, std::string> source;
  std::optional<frames::Frame> place;  // The innermost frame of the user's own code.
  std::vector<Sighting> last_ops;      // Oldest first. An op may have no outputs.
};

struct Warning {
  judge::Omen kind;
  Sighting op;
};

enum class Outcome : uint8_t { kHealthy, kFault, kUnknown };

struct Verdict {
  Outcome outcome = Outcome::kUnknown;
  std::vector<Fault> faults;  // The worst first. For kFault: some, `failure` or both.
  std::optional<Failure> failure;
  std::vector<Sighting> suspects;        // Births whose harm the recording cannot tell.
  std::vector<Warning> warnings;         // In order of time, for each process.
  std::vector<HarmlessBirth> harmless;   // For kHealthy, in order of first sight.
  std::string why_unknown;               // For kUnknown.
  std::optional<Sighting> failed_check;  // For kUnknown.
  std::string folder;
  State state = State::kFinished;
  size_t processes = 0;
  bool ranked = false;  // Whether a launcher gave ranks.
  bool trapped = false;
  bool watched = false;  // `ops_recorded` is then not the number that were tested.
  uint64_t ops_recorded = 0;
  std::vector<std::string> notes;

  const Fault* fault() const { return faults.empty() ? nullptr : &faults.front(); }
};

Verdict Why(const Recording& recording);
// Of the faults whose origin or symptom meets `where`. If there is none, it cannot tell.
Verdict WhyWhere(const Recording& recording, const condition::Condition& where);

}  // namespace opscope::reader
