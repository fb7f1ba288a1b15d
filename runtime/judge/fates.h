// What the values of each origin come to. The births at one site share one fate, so that a loop
// adds nothing, and a test of one of them speaks for the rest.
#pragma once

#include <array>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/judge/finding.h"
#include "runtime/judge/taint.h"

namespace opscope::judge {

// Each `taint` is the value as `op` saw it.
class Fates {
 public:
  // Returns whether that is a fault to announce at once.
  bool Wrote(const Op& op, const TaintPtr& taint, Kind kind, internal::Sink sink);
  void Presented(const Op& op, const TaintPtr& taint, Kind kind);
  void Tested(const Op& op, const TaintPtr& taint, Kind kind);
  void FoundByScaler(const TaintPtr& taint, Kind kind);
  bool Raised(const Op& op, const TaintPtr& taint, Kind kind);
  // These take the value as it was written.
  void Doubt(const TaintPtr& taint);
  void Absorbed(const TaintPtr& taint);
  void Consumed(const Taint& taint, Kind kind);

  void CloseCases();

  bool has_news() const { return !news_.empty(); }
  std::vector<Finding> TakeNews() { return std::exchange(news_, {}); }
  // The values that the findings name, the worst first.
  std::vector<TaintPtr> Evidence() const;

 private:
  // What has been said, and of which value.
  struct Entry {
    Finding finding;
    TaintPtr taint;
  };

  struct Spoiled {
    TaintPtr first;
    bool spread = false;
    bool loss = false;
    bool only_masks = true;  // Some of its elements were log(0), which may yet prove harmless.
  };

  struct Case {
    Entry entry;
    TaintPtr state;
    TaintPtr stop;
    TaintPtr loop;
    TaintPtr suspect;
    TaintPtr harmless;
    std::array<Spoiled, 2> results;
    std::array<int, 2> tested = {-1, -1};  // 1 if the value had spread by then.
    bool scaled = false;
    bool absorbed = false;
  };

  template <typename Change>
  Fate Amend(const Taint& taint, const Change& change);
  Fate Spoil(const TaintPtr& taint, Kind kind, bool is_loss);
  void Conclude(Case& known);
  void Say(Entry& entry, const TaintPtr& taint, Fate fate, Proviso proviso = Proviso::kNone);

  absl::flat_hash_map<Site, Case> cases_;  // By origin.
  // By writer: values that are left to a host that may print or save them unseen.
  absl::flat_hash_map<std::pair<Site, Kind>, Entry> left_to_host_;
  std::vector<Entry> closed_;  // The latest faults of earlier episodes.
  std::vector<Finding> news_;
  uint32_t numbers_ = 0;
};

}  // namespace opscope::judge
