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

// How far to look, in ops. By default a search costs the same in any run.
struct Reach {
  size_t before = 10'000;
  size_t after = 10'000;
  size_t consumers = 8;  // Of each output.
};

// By tensor id, or for a trace by its graph.
Neighbours NeighboursOf(OpTable& table, size_t position, const Op& op, const Reach& reach = {});

}  // namespace opscope::reader
