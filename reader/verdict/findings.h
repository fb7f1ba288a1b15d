// The judge's findings of one process, with the ops that they name.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "reader/verdict/trail.h"

namespace opscope::reader {

struct Found {
  size_t process;  // In Recording::processes().
  judge::Fate fate;
  Way way;
  bool ended_program = false;

  const Mark& first() const { return way.marks.front(); }
  bool born_here() const { return first().lineage().birth() != pb::BIRTH_OUTSIDE; }
  judge::Standing standing() const {
    return {fate, !born_here(), way.inferred() || !way.has_origin, first().op.wall_time};
  }
};

struct Findings {
  std::vector<Found> worst;  // The faults and the suspects, as many as a report can use.
  absl::flat_hash_map<size_t, judge::Fate> harmless;  // By the site of their birth.
  bool lacks_ops = false;                             // That a fault names.
};

// Of `worst`, only those whose origin or symptom is at a position that is `wanted`.
Findings FindingsOf(Trail& trail, size_t process,
                    const std::function<bool(size_t)>& wanted = nullptr);

// The first value that was announced as a fault, which shows even in modes without summaries.
std::optional<Mark> FirstAtSink(Trail& trail);

// What this process may have sent to the one that `received` it: the last computed value of the
// same kind before then that was not found harmless here.
std::optional<Mark> LikelySent(Trail& trail, const Mark& received);

// The first infinity from outside that was printed or saved with no number beside it.
std::optional<Mark> FirstLoneInfinityShown(Trail& trail);

}  // namespace opscope::reader
