// A run's ops added up by type, graph node or source line, whatever their region.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reader/profile/tree.h"

namespace opscope::profile {

// "region", "module", "op", "node" or "line", in any letter case.
std::optional<By> ParseBy(const std::string& name);

// What does not apply to the grouping is empty.
struct RowKey {
  std::string op;
  std::string graph;
  std::string node;
  std::string file;  // Or the library, without debug information. Empty without a user's frame.
  int32_t line = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the 0 in a defaulted comparison for a pointer.
  auto operator<=>(const RowKey&) const = default;
};

struct FlatRow {
  RowKey key;
  std::string function;  // Of a line.
  uint32_t ranks = 0;
  Figures calls;
  Figures inclusive;  // Seconds.
  Figures exclusive;
};

struct Profile {
  By by = By::kRegion;
  std::string folder;
  Tree tree;
  std::vector<FlatRow> rows;  // By exclusive time, then by calls. None for a tree.
  std::map<std::string, std::vector<std::string>> sources;  // Of the rows' files.
};

absl::StatusOr<Profile> ReadProfile(const std::string& folder, By by);

// Whole lines, safe to print.
std::string ToText(const Profile& profile, bool colour);
std::string ToJson(const Profile& profile);

}  // namespace opscope::profile
