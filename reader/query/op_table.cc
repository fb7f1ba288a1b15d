#include "reader/query/op_table.h"

#include <algorithm>

#include "reader/store/stacks.h"
#include "runtime/core/format/dtypes.h"

namespace opscope::reader {

using condition::Field;

OpTable::OpTable(const Process& process) : process_(process), timeline_(process) { Extend(); }

void OpTable::Extend() {
  timeline_.Extend();
  if (const size_t count = process_.metadata().frame_rules.size(); count != rule_count_) {
    rule_count_ = count;
    rules_ = RulesOf(process_);
    execution_sites_.clear();
    trace_sites_.clear();
  }
  execution_sites_.resize(process_.ops(format::kExecution).sites().size());
  trace_sites_.resize(process_.ops(format::kTraces).sites().size());
}

const SiteFacts& OpTable::FactsOf(format::File file, uint32_t site) {
  std::optional<SiteFacts>& known =
      (file == format::kTraces ? trace_sites_ : execution_sites_)[site];
  if (known) return *known;
  const Site& where = process_.ops(file).sites()[site];
  const pb::GraphOpCreation* node =
      file == format::kTraces ? process_.graphs().Find(where.place, where.name) : nullptr;
  SiteFacts& facts = known.emplace(SiteFacts{node != nullptr ? node->op_type() : where.name});
  const std::vector<frames::Frame> stack = StackOf(process_, file, site);
  if (const frames::Frame* place = rules_.InnermostUsersOwn(stack)) facts.place = *place;
  return facts;
}

// Ids rise with time, though not strictly, so a bisection gives the place to search outwards from.
std::optional<size_t> OpTable::PositionOf(uint64_t op_id) const {
  const auto id_at = [&](size_t position) { return timeline_.EntryAt(position).id; };
  size_t low = 0;
  for (size_t high = size(); low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (id_at(middle) < op_id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  for (size_t distance = 0; distance < size(); ++distance) {
    if (low + distance < size() && id_at(low + distance) == op_id) return low + distance;
    if (distance < low && id_at(low - 1 - distance) == op_id) return low - 1 - distance;
  }
  return std::nullopt;
}

void OpCursor::Seek(size_t position) {
  position_ = position;
  ref_ = table_.timeline().RefAt(position);
  entry_ = &table_.process().ops(ref_.file).entries()[ref_.index];
  has_op_ = false;
}

const Op& OpCursor::op() {
  if (!std::exchange(has_op_, true) && !reader_.Read(ref_, op_)) {
    op_ = Op{.ref = ref_,
             .id = entry_->id,
             .site = entry_->site,
             .wall_time = entry_->end_time,
             .type = site().type};
  }
  return op_;
}

std::optional<double> OpCursor::Number(Field field) {
  const uint16_t traits = entry_->traits;
  const bool finite = (traits & (kJudged | kNotFinite)) == kJudged;
  switch (field) {
    case Field::kLine: {
      const std::optional<frames::Frame>& place = site().place;
      return place && place->line > 0 ? std::optional<double>(place->line) : std::nullopt;
    }
    case Field::kStep:
      return op().step;
    case Field::kRank:
      return table_.process().rank();
    case Field::kNan:
      return finite ? 0 : totals().nan;
    case Field::kInf:
      return finite ? 0 : totals().inf;
    case Field::kMin:
      return totals().min;
    case Field::kMax:
      return totals().max;
    case Field::kAbsMax:
      return totals().absmax();
    case Field::kDuration:
      if (const std::optional<uint64_t> ns = op().duration_ns)
        return static_cast<double>(*ns) / 1e9;
      return std::nullopt;
    case Field::kHasInfOrNan:
      return (traits & kNotFinite) != 0;
    case Field::kFault:
      return (traits & kFault) != 0;
    default:
      return std::nullopt;
  }
}

std::optional<std::string_view> OpCursor::Text(Field field, size_t index) {
  if (field == Field::kOp) return site().type;
  if (field == Field::kModule) return op().module;
  if (field == Field::kRegion) return region_ = table_.process().metadata().RegionName(op().region);
  if (field == Field::kFile) {
    const std::optional<frames::Frame>& place = site().place;
    if (place && !place->file.empty()) return place->file;
  } else if (index < op().outputs.size()) {
    return format::InfoOf(op().outputs[index].dtype).name;
  }
  return std::nullopt;
}

bool Matcher::Matches(OpCursor& row) {
  if ((where_.fields() & condition::kOfPlace) == 0) return where_.Holds(row);
  // A running program may add a rule, which changes whose line an op is.
  const size_t rule_count = row.table().rules().added().size();
  if (std::exchange(rule_count_, rule_count) != rule_count) rests_.clear();
  const size_t key = size_t{row.entry().site} * 2 + (row.ref().file == format::kTraces ? 1 : 0);
  rests_.resize(std::max(rests_.size(), key + 1));
  std::optional<condition::Condition>& rest = rests_[key];
  if (!rest) rest = where_.Given(row, condition::kOfPlace);
  return !rest->never() && rest->Holds(row);
}

}  // namespace opscope::reader
