// The ops that made an op's inputs, and those that read its outputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reader/query/op_table.h"

namespace opscope::reader {

// A recorded op, or a graph's op of which there is no trace nearby.
struct Link {
  std::optional<size_t> position;
  std::string name;  // For the latter.
};

struct Port {
  Value value;  // For an input, completed from the op that made it.
  std::vector<Link> links;
};

struct Neighbours {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

// By tensor id, or for a trace by its graph. Looks at 10,000 ops each way, and so costs the same
// in any run.
Neighbours NeighboursOf(OpTable& table, size_t position, const Op& op);

}  // namespace opscope::reader
