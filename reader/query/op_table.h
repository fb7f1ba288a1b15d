// One process's ops as a table, in which the fields of a row are fetched as they are asked for.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "reader/query/totals.h"
#include "reader/store/timeline.h"
#include "runtime/core/condition/condition.h"
#include "runtime/core/frames/rules.h"

namespace opscope::reader {

// What all the ops of one site share.
struct SiteFacts {
  std::string type;
  std::optional<frames::Frame> place;  // The innermost frame of the user's own code.
};

// For one thread.
class OpTable {
 public:
  explicit OpTable(const Process& process);

  // After the process was updated. No position changes.
  void Extend();

  const Process& process() const { return process_; }
  const Timeline& timeline() const { return timeline_; }
  const frames::Rules& rules() const { return rules_; }
  size_t size() const { return timeline_.size(); }

  const SiteFacts& FactsOf(format::File file, uint32_t site);
  std::optional<size_t> PositionOf(uint64_t op_id) const;

 private:
  const Process& process_;
  Timeline timeline_;
  frames::Rules rules_;
  size_t rule_count_ = SIZE_MAX;
  std::vector<std::optional<SiteFacts>> execution_sites_;
  std::vector<std::optional<SiteFacts>> trace_sites_;
};

// Points at a row. Holds descriptors, and is fastest going forwards.
class OpCursor final : public condition::Subject {
 public:
  explicit OpCursor(OpTable& table) : table_(table), reader_(table.process()) {}

  void Seek(size_t position);

  OpTable& table() const { return table_; }
  size_t position() const { return position_; }
  OpRef ref() const { return ref_; }
  // From the cheapest to the dearest. What the last gives lasts until the next Seek().
  const OpEntry& entry() const { return *entry_; }
  const SiteFacts& site() { return table_.FactsOf(ref_.file, entry_->site); }
  const Op& op();  // Only what the index knows, if the record can no longer be read.
  Totals totals() { return TotalsOf(op()); }

  std::optional<double> Number(condition::Field field) override;
  std::optional<std::string_view> Text(condition::Field field, size_t index) override;

 private:
  OpTable& table_;
  OpReader reader_;
  size_t position_ = SIZE_MAX;
  OpRef ref_{};
  const OpEntry* entry_ = nullptr;
  bool has_op_ = false;
  Op op_;
  std::string region_;
};

// Tests one table's rows. The part of a condition that depends only on an op's place is decided
// once for each place.
class Matcher {
 public:
  explicit Matcher(condition::Condition where) : where_(std::move(where)) {}

  bool Matches(OpCursor& row);

 private:
  condition::Condition where_;
  size_t rule_count_ = 0;
  // What is left of it at each site: those of executions and of traces in turn.
  std::vector<std::optional<condition::Condition>> rests_;
};

}  // namespace opscope::reader
