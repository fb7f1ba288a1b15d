// Each process's calls and time: the totals that its writer kept, and the records after them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "reader/profile/tree.h"
#include "reader/store/process.h"
#include "runtime/core/format/totals.pb.h"

namespace opscope::profile {

struct Account {
  reader::FileSet set;
  reader::Metadata metadata;
  pb::Totals totals;
  size_t rank_index = 0;                     // Processes of one rank share it.
  std::unique_ptr<reader::Process> process;  // May be null, unless stacks were asked for.
};

struct Ledger {
  std::string folder;
  std::vector<Account> accounts;  // Never empty.
  size_t ranks = 0;
  std::vector<std::string> notes;
};

enum class Needs : uint8_t { kTotals, kStacks, kModules };

inline Needs NeedsOf(By by) {
  if (by == By::kModule) return Needs::kModules;
  return by == By::kLine ? Needs::kStacks : Needs::kTotals;
}

absl::StatusOr<Ledger> ReadLedger(const std::string& folder, Needs needs);

Tree TreeOf(const Ledger& ledger, By by = By::kRegion);

inline double Seconds(uint64_t ns) { return static_cast<double>(ns) * 1e-9; }

inline double OwnSeconds(const pb::Total& total) {
  return Seconds(total.duration_ns() - std::min(total.nested_ns(), total.duration_ns()));
}

}  // namespace opscope::profile
