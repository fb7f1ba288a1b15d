// A run as plain data: its metadata, and where its time went. Recordings and Caliper's files both
// come to this shape.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"

namespace opscope::profile {

// Over the ranks that entered a path. Each rank first adds up its threads and its calls.
struct Figures {
  double sum = 0;
  double avg = 0;
  double min = 0;
  double max = 0;
};

inline constexpr int32_t kNoParent = -1;

struct TreeNode {
  std::string name;            // A region's name, an op's type or a graph node's name.
  int32_t parent = kNoParent;  // An index into Tree::nodes, always less than this node's.
  // An op inside another op is its sibling, so siblings' inclusive time may exceed their parent's.
  // Exclusive time is never counted twice.
  bool is_op = false;
  uint32_t ranks = 0;  // How many entered it.
  Figures calls;
  Figures inclusive;  // Seconds.
  Figures exclusive;
  // Inclusive seconds of each of Tree::ranks, to combine paths exactly. Negative where that rank
  // never entered.
  std::vector<double> inclusive_by_rank;
  std::vector<std::optional<double>> others;  // One for each of Tree::other_metrics.
};

// What a Caliper file without the usual times has measured.
struct OtherMetric {
  std::string name;
  bool inclusive = false;  // A path's value covers the paths below it.
};

struct Metadatum {
  std::string key;
  std::variant<int64_t, double, bool, std::string> value;
  // "int", "double", "bool", "string", or "date" for seconds since 1970.
  std::string type;
};

struct Tree {
  // Keys are unique. The program's own, and unless it set them: launchdate, jobsize, host,
  // command, run (its name) and run_id.
  std::vector<Metadatum> metadata;
  // Depth first, siblings in the order in which they were first seen. Paths are unique, and there
  // may be several roots.
  std::vector<TreeNode> nodes;
  uint32_t ranks = 0;              // That recorded; a rank's child processes add up like threads.
  std::vector<std::string> notes;  // Limits of these figures, a sentence each.
  std::vector<OtherMetric> other_metrics;
  // Of a recording in a model of runs.
  std::string verdict;
  bool cut_short = false;  // It was killed, or is still going.
};

// kModule has the roots "forward", "backward" and "optimizer", and siblings by falling time. A
// module's calls are the ops in it.
enum class By : uint8_t { kRegion, kModule, kOp, kNode, kLine };

inline bool IsTree(By by) { return by <= By::kModule; }

// `folder` is whatever a command takes as DIR. Reads the totals that the writer kept, and only
// the records that came after them.
absl::StatusOr<Tree> ReadTree(const std::string& folder, By by = By::kRegion);

}  // namespace opscope::profile
