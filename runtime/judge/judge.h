// Follows non-finite values from their birth to their fate. It runs beside the program, and in the
// reader for recordings that hold no findings. docs/verdict.md states the rule.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "runtime/core/base/sync.h"
#include "runtime/judge/allocations.h"
#include "runtime/judge/fates.h"
#include "runtime/judge/taint_map.h"

namespace opscope::judge {

struct Suspect {
  uint64_t op;
  const internal::Stack* origin_stack;  // Null unless the op is an origin.
};

// What an op's non-finite operands come to at once.
struct Ruling {
  std::shared_ptr<const Origin> origin;  // Of the first that is a fault, or else of the first.
  const Value* announced = nullptr;      // A fault that is worse than any before it.
};

// Whether the judge needs the inputs' summaries though every output is finite.
bool Examines(uint32_t flags, std::span<const Value> inputs);
inline constexpr uint32_t kMayBeExamined =
    internal::kOpTestsNan | internal::kOpTestsInf | internal::kOpEquates | internal::kOpRaised;

// Thread-safe.
class Judge {
 public:
  // These are lock-free. While the first is false, ObserveFinite() need not be called.
  bool active() const { return !taints_.empty(); }
  bool has_only_marks() const { return taints_.has_only_marks(); }
  bool MayBeTainted(internal::Extent extent) const { return taints_.MayOverlap(extent); }
  bool has_seen_any() const { return has_seen_any_.load(std::memory_order_relaxed); }

  // Both give an input that has no id that of the non-finite value that it is part of.
  void ObserveFinite(const Op& op, std::span<Value> inputs, std::span<const Value> outputs);
  // For an op with an operand that is known not to be finite. Sets the links and the faults.
  Ruling ObserveBad(const Op& given, std::span<Value> inputs, std::span<Value> outputs);

  // Who allocated the memory, if only unrecorded code can have put `seen` there. An op with
  // kOpUnrecorded and that stack should then write it, before the op that reads it is observed.
  std::optional<Allocation> Unexplained(const Value& seen, bool only_moved);

  void Allocated(const Allocation& allocation) { allocations_.Add(allocation); }
  // The library that `op` stands for may pass the memory to compiled code.
  void Lent(const Op& op, internal::Extent extent);
  // A later look at uninitialised memory, which unrecorded code may have filled since.
  void Review(const Value& seen);
  bool Tainted(internal::Extent extent);
  internal::Holding Holds(internal::Extent extent);
  void Forget(internal::Extent extent);
  // The same if that takes no lock. Returns whether it did.
  bool TryForget(internal::Extent extent) {
    allocations_.Remove(extent.begin);
    return !active() || !taints_.MayOverlap(extent);
  }
  // Makes `to` stand for the value at `from`, also after that memory is reused.
  void Alias(internal::Extent from, internal::Extent to);

  // What the births of a site have come to so far no longer speaks for later ones.
  void BeginEpisode();

  bool has_findings() const { return has_findings_.load(std::memory_order_relaxed); }
  std::vector<Finding> TakeFindings();
  // The ops that explain the findings and the values still about, most important first.
  std::vector<Suspect> Suspects();

 private:
  // The NaNs or the infinities of an input, and where they are from.
  struct Source {
    const Value* value;
    Kind kind;
    TaintPtr taint;
    bool inferred = false;
    bool fills = false;  // A library that had read `taint` made the value.
  };
  using Sources = std::span<const Source>;

  // In guesses.cc: for values that are in memory that no op wrote, or have no address.
  TaintPtr CopiedFrom(const Value& value, Kind kind) const;
  TaintPtr ReadInSameCall(const Op& op, const Value& value, Kind kind) const;
  Source GuessFromOps(const Op& op, const Value& value, Kind kind) const;
  Source Guess(const Op& op, const Value& value, Kind kind) const;

  // In tags.cc.
  void NoteTag(const Op& op, Value& output, const TaintPtr& taint);
  TaintPtr Tagged(const Op& op, const Value& value) const;
  TaintPtr LatestTrapped(const Op& op, const Value& value, Kind kind) const;

  TaintPtr BestAt(internal::Extent extent, Kind kind) const;
  Source Identify(const Op& op, Value& input, Kind kind);
  TaintPtr MakeTaint(const Op& op, const Value& value, std::shared_ptr<Origin> origin);
  TaintPtr Bear(const Op& op, const Value& value, Birth birth, const Source* cause = nullptr);
  TaintPtr Pass(const Op& op, const Source& source, Value& output);
  TaintPtr Explain(const Op& op, std::span<const Value> inputs, Sources sources, Value& output,
                   Kind kind);
  TaintPtr Originate(const Op& op, std::span<const Value> inputs, const Source* cause,
                     Value& output, Kind kind);
  TaintPtr Write(const Op& op, std::span<const Value> inputs, Sources sources, Value& output);
  void Read(const Op& op, std::span<Value> inputs, Sources sources, std::span<const Value> outputs,
            Ruling& ruling);
  void Absorb(const Op& op, const TaintPtr& taint, Kind kind, std::span<const Value> outputs);
  void Remember(const Op& op, const TaintPtr& taint);
  void Announce(const TaintPtr& taint, const Value& value, Fate fate, Ruling& ruling);

  base::Mutex mutex_;
  TaintMap taints_;
  Allocations allocations_;
  std::deque<TaintPtr> recent_;   // Newest first; what copies and scalars are matched against.
  std::deque<TaintPtr> trapped_;  // Likewise, of those that traps saw born.
  absl::flat_hash_map<uint32_t, TaintPtr> tags_;
  Fates fates_;
  Fate announced_ = Fate::kNone;
  Site announced_origin_;
  uint64_t next_serial_ = 0;
  std::atomic<bool> has_seen_any_ = false;
  std::atomic<bool> has_findings_ = false;
};

// Whether the processor made its first NaN. On x86 such a one is negative, and one that was written
// out has no sign.
bool ShowsArithmetic(const Value& value);

// The tag of its first NaN, or 0.
uint32_t TagIn(const Value& value);

}  // namespace opscope::judge
