#pragma once

#include <string_view>

#include "opscope/internal/handles.h"
#include "opscope/tensor.h"

namespace opscope {

// A graph that is built once and run many times. A fault in it is blamed on the line that added
// the op. Graphs and nodes are handles that may be copied and used from any thread.
//
// A graph that is built while nothing is being recorded stays out of every recording.
class Graph {
 public:
  // One output of an op in a graph.
  class Node : private internal::NodeOutput {
   public:
    // Another output of the same op.
    Node operator[](int output) const {
      Node other = *this;
      other.slot = output;
      return other;
    }

   private:
    friend class Graph;
  };

  OPSCOPE_EXPORT explicit Graph(std::string_view name) noexcept;
  // A graph nested in `outer`, such as a loop's body.
  OPSCOPE_EXPORT Graph(std::string_view name, const Graph& outer) noexcept;

  // Declares an op and returns its first output. A repeated name gets a suffix.
  OPSCOPE_EXPORT Node AddOp(std::string_view type, std::string_view name,
                            internal::List<Node> inputs = {}, int output_count = 1) noexcept;

  // Records the outputs of one run of the op.
  OPSCOPE_EXPORT void Trace(const Node& op, Tensors outputs) const;

 private:
  friend class Op;

  internal::GraphDefinition* definition_ = nullptr;
};

}  // namespace opscope
