#include "reader/profile/flat.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "reader/profile/figures.h"
#include "reader/profile/ledger.h"
#include "reader/store/stacks.h"

namespace opscope::profile {
namespace {

struct Sums {
  std::string function;
  std::vector<Share> shares;
};

// The user's own frame of each of the account's locations, by Total.location.
std::vector<frames::Frame> PlacesOf(const Account& account) {
  const frames::Rules rules = reader::RulesOf(*account.process);
  std::vector<frames::Frame> places(1);
  for (const std::string& bytes : account.totals.locations()) {
    pb::CodeLocation location;
    if (!location.ParseFromString(bytes)) location.Clear();
    const std::vector<frames::Frame> stack = account.process->FramesOf(location);
    const frames::Frame* place = rules.InnermostUsersOwn(stack);
    places.push_back(place != nullptr ? *place : frames::Frame());
  }
  return places;
}

void Add(const Account& account, size_t ranks, Profile& profile, std::map<RowKey, Sums>& rows) {
  const auto places = profile.by == By::kLine ? PlacesOf(account) : std::vector<frames::Frame>(1);
  for (const pb::Total& total : account.totals.totals()) {
    if (total.kind() == pb::Total::KIND_REGION) continue;
    if (profile.by == By::kNode && total.kind() != pb::Total::KIND_NODE) continue;
    const frames::Frame& place = places[total.location() < places.size() ? total.location() : 0];
    RowKey key = {.op = total.type()};
    if (profile.by == By::kNode) key = {total.type(), total.graph(), total.node()};
    if (profile.by == By::kLine) {
      key = {.file = place.file.empty() ? place.module : place.file, .line = place.line};
      if (!place.file.empty() && !profile.sources.contains(place.file)) {
        profile.sources[place.file] = account.process->SourceLines(place.file);
      }
    }
    Sums& sums = rows[key];
    if (sums.shares.empty()) sums = {place.function, std::vector<Share>(ranks)};
    Share& share = sums.shares[account.rank_index];
    share.entered = true;
    share.calls += static_cast<double>(total.calls());
    share.inclusive += Seconds(total.duration_ns());
    share.exclusive += OwnSeconds(total);
  }
}

}  // namespace

std::optional<By> ParseBy(const std::string& name) {
  const std::map<std::string, By> choices = {{"region", By::kRegion},
                                             {"module", By::kModule},
                                             {"op", By::kOp},
                                             {"node", By::kNode},
                                             {"line", By::kLine}};
  const auto choice = choices.find(absl::AsciiStrToLower(name));
  return choice != choices.end() ? std::optional(choice->second) : std::nullopt;
}

absl::StatusOr<Profile> ReadProfile(const std::string& folder, By by) {
  const absl::StatusOr<Ledger> ledger = ReadLedger(folder, NeedsOf(by));
  if (!ledger.ok()) return ledger.status();
  Profile profile = {by, ledger->folder, TreeOf(*ledger, by)};
  if (IsTree(by)) return profile;

  std::map<RowKey, Sums> rows;
  for (const Account& account : ledger->accounts) Add(account, ledger->ranks, profile, rows);
  for (const auto& [key, sums] : rows) {
    const auto ranks = std::ranges::count_if(sums.shares, &Share::entered);
    profile.rows.push_back(
        {key, sums.function, static_cast<uint32_t>(ranks), FiguresOf(sums.shares, &Share::calls),
         FiguresOf(sums.shares, &Share::inclusive), FiguresOf(sums.shares, &Share::exclusive)});
  }
  std::ranges::stable_sort(profile.rows, std::greater(), [](const FlatRow& row) {
    return std::pair(row.exclusive.sum, row.calls.sum);
  });
  return profile;
}

}  // namespace opscope::profile
