#include "reader/provider/graph_blobs.h"

#include <algorithm>
#include <stdexcept>

#include "absl/strings/numbers.h"

namespace opscope::reader {
namespace {

const GraphTable::Graph& Require(const GraphTable& graphs, const std::string& id) {
  const auto found = graphs.by_id.find(id);
  if (found == graphs.by_id.end())
    throw std::out_of_range("There is no graph with ID \"" + id + '"');
  return found->second;
}

// An edge of a graph, by its far end.
struct Edge {
  std::string op;
  int slot = 0;
};

Edge ParseInput(const std::string& input) {
  const size_t colon = input.rfind(':');
  int slot = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(input.substr(colon + 1), &slot))
    return {input};
  return {input.substr(0, colon), slot};
}

class OpWriter {
 public:
  OpWriter(const GraphTable& graphs, const std::string& id, JsonWriter& json)
      : graph_(Require(graphs, id)), path_(GraphPath(graphs, id)), json_(json) {
    for (const GraphTable::Node* node : graph_.in_order) {
      for (int slot = 0; slot < node->creation.input_names_size(); ++slot) {
        const Edge source = ParseInput(node->creation.input_names(slot));
        consumers_[{source.op, source.slot}].push_back({node->creation.op_name(), slot});
      }
    }
  }

  void Write(const GraphTable::Node& node, bool with_neighbours) {
    const pb::GraphOpCreation& op = node.creation;
    json_.Object([&] {
      json_.Field("wall_time", node.wall_time);
      json_.Field("op_type", op.op_type());
      json_.Field("op_name", op.op_name());
      json_.FieldOrNull("output_tensor_ids", op.output_tensor_ids());
      json_.Field("host_name", op.code_location().host_name());
      json_.Field("stack_frame_ids", op.code_location().stack_frame_ids());
      json_.Field("device_name", nullptr);
      json_.Field("graph_ids", path_);
      json_.Field("num_outputs", op.output_tensor_ids_size());
      json_.List("inputs", [&] {
        for (const std::string& input : op.input_names())
          Write(ParseInput(input), "output_slot", with_neighbours);
      });
      json_.List("consumers", [&] {
        for (int slot = 0; slot < op.output_tensor_ids_size(); ++slot) {
          json_.List([&] {
            const auto found = consumers_.find(std::pair(op.op_name(), slot));
            if (found == consumers_.end()) return;
            for (const Edge& edge : found->second) Write(edge, "input_slot", with_neighbours);
          });
        }
      });
    });
  }

 private:
  void Write(const Edge& edge, const char* slot_key, bool with_data) {
    json_.Object([&] {
      json_.Field("op_name", edge.op);
      json_.Field(slot_key, edge.slot);
      const auto found = graph_.nodes.find(edge.op);
      if (with_data && found != graph_.nodes.end())
        json_.Field("data", [&] { Write(found->second, false); });
    });
  }

  const GraphTable::Graph& graph_;
  std::vector<std::string> path_;
  JsonWriter& json_;
  absl::flat_hash_map<std::pair<std::string, int>, std::vector<Edge>> consumers_;
};

}  // namespace

std::vector<std::string> GraphPath(const GraphTable& graphs, const std::string& id) {
  std::vector<std::string> path = {id};
  // The bound ends a cycle.
  while (path.size() <= graphs.by_id.size()) {
    const auto found = graphs.by_id.find(path.back());
    if (found == graphs.by_id.end() || found->second.outer_id.empty()) break;
    path.push_back(found->second.outer_id);
  }
  std::ranges::reverse(path);
  return path;
}

void WriteGraph(const GraphTable& graphs, const std::string& id, JsonWriter& json) {
  const GraphTable::Graph& graph = Require(graphs, id);
  json.Object([&] {
    json.FieldOrNull("name", graph.name);
    json.Field("graph_id", id);
    json.FieldOrNull("outer_graph_id", graph.outer_id);
    json.Field("inner_graph_ids", graph.inner_ids);
  });
}

void WriteGraphOp(const GraphTable& graphs, const std::string& id, const std::string& name,
                  JsonWriter& json) {
  const auto& nodes = Require(graphs, id).nodes;
  const auto found = nodes.find(name);
  if (found == nodes.end()) {
    throw std::out_of_range("There is no op named \"" + name + "\" in graph with ID \"" + id + '"');
  }
  OpWriter(graphs, id, json).Write(found->second, true);
}

}  // namespace opscope::reader
