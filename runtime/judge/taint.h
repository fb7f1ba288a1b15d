// A non-finite value, where it was born, and what has happened to it since.
#pragma once

#include <memory>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/judge/facts.h"

namespace opscope::judge {

// The numbers are those of the schema.
enum class Birth : uint8_t { kComputed, kOutside, kLiteral };

// A birth, and the ways that its values have taken.
struct Origin {
  struct Step {
    uint64_t op;
    uint32_t previous;
    uint64_t context;
  };

  Birth birth;
  Site site;
  bool made;        // By arithmetic. Any other is a mark: a mask, a starting value, missing data.
  bool deliberate;  // A literal, or an infinity from outside that looks like one.
  bool overflow;    // Of the kind that a smaller loss scale would avoid.
  bool scales_loss;
  uint64_t cause;
  std::vector<Step> steps;  // The first is the birth. Each site has one, so loops add none.
  absl::flat_hash_map<Site, uint32_t> step_of_site;
  bool absorbed = false;  // Some op has read its values and made finite ones, as of a mask.

  uint64_t op() const { return steps.front().op; }
};

struct History {
  bool spread;        // Some op on its way read numbers beside it, and left none.
  bool filled;        // A library handed it over with no number in it.
  bool picked;        // It was taken out of a larger value.
  bool mixed;         // Its elements have not stayed apart.
  bool recirculates;  // It has come around a loop.
  bool presented;     // It is the working copy of a library that prints, plots or saves.
};

// One non-finite tensor as it was written.
struct Taint {
  std::shared_ptr<Origin> origin;
  uint32_t step;
  History history;
  internal::Extent extent;
  internal::Summary summary;
  uint64_t tensor_id;
  uint64_t serial;
  Op writer;
  Op user;                            // The last op that wrote it, tested it or lent it.
  std::shared_ptr<Taint> infinities;  // If they have another origin than its NaNs.
  bool absorbed = false;
  bool escaped = false;  // The host has taken it as a number of its own.
};

using TaintPtr = std::shared_ptr<Taint>;

inline const TaintPtr& PartOf(const TaintPtr& taint, Kind kind) {
  return kind == kInf && taint->infinities != nullptr ? taint->infinities : taint;
}

// Whether all of it was put there on purpose. That never changes.
inline bool IsMark(const Taint& taint) {
  return taint.origin->deliberate &&
         (taint.infinities == nullptr || taint.infinities->origin->deliberate);
}

inline bool IsSuspect(const Taint& taint) { return taint.origin->made && !taint.origin->absorbed; }

// Higher for the likelier culprit. Among equals, the earlier birth explains the later.
inline auto Blame(const Taint& taint) {
  const Origin& origin = *taint.origin;
  return std::tuple(!taint.history.presented, origin.made, !origin.made && taint.history.spread,
                    !origin.deliberate, origin.birth == Birth::kComputed, !origin.absorbed,
                    ~origin.op(), taint.history.spread);
}

}  // namespace opscope::judge
