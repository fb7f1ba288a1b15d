// Where the time went: in one run, and across the runs of the folder.
#include <array>
#include <stdexcept>

#include "reader/model/comparison.h"
#include "tools/viewer/server/route.h"

namespace opscope::server {
namespace {

using profile::kNoParent;
using reader::JsonWriter;

template <typename T>
T Checked(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::out_of_range(std::string(result.status().message()));
  return *std::move(result);
}

void AddFigures(const profile::Figures& figures, JsonWriter& json) {
  json.Field("min", figures.min);
  json.Field("max", figures.max);
  json.Field("avg", figures.avg);
  json.Field("sum", figures.sum);
}

// What to draw for each node. An op inside another is its sibling, so an op counts only its
// exclusive time and its children. So does a path without a time of its own.
std::vector<profile::Figures> SizesOf(const profile::Tree& tree) {
  const auto add = [](profile::Figures& to, const profile::Figures& more) {
    to = {to.sum + more.sum, to.avg + more.avg, to.min + more.min, to.max + more.max};
  };
  std::vector<profile::Figures> sizes(tree.nodes.size());
  for (size_t i = sizes.size(); i-- > 0;) {
    const profile::TreeNode& node = tree.nodes[i];
    add(sizes[i], node.exclusive);
    if (node.ranks != 0 && !node.is_op) sizes[i] = node.inclusive;
    if (node.parent != kNoParent) add(sizes[node.parent], sizes[i]);
  }
  return sizes;
}

std::string Tree(Request& request) {
  const auto by = request.Text("by") == "module" ? profile::By::kModule : profile::By::kRegion;
  const profile::Tree tree = Checked(ReadTree(request.run().recording().folder(), by));
  const std::vector<profile::Figures> sizes = SizesOf(tree);
  JsonWriter json;
  json.Object([&] {
    json.Field("ranks", tree.ranks);
    json.Field("notes", tree.notes);
    json.List("nodes", [&] {
      for (const profile::TreeNode& node : tree.nodes) {
        json.Object([&] {
          json.Field("name", node.name);
          json.Field("parent", node.parent);
          json.Field("is_op", node.is_op);
          json.Field("calls", node.calls.sum);
          AddFigures(sizes[&node - tree.nodes.data()], json);
        });
      }
    });
  });
  return json.Take();
}

// The figures of `path`, and of what lies directly inside it.
void AddLevel(const profile::Tree& tree, std::span<const std::string> path, JsonWriter& json) {
  const std::vector<profile::TreeNode>& nodes = tree.nodes;
  const std::vector<profile::Figures> figures = SizesOf(tree);
  int32_t top = kNoParent;
  for (int32_t i = 0; i < std::ssize(nodes) && !path.empty(); ++i) {
    if (nodes[i].parent != top || nodes[i].name != path.front()) continue;
    top = i;
    path = path.subspan(1);
  }
  AddFigures(path.empty() && top != kNoParent ? figures[top] : profile::Figures(), json);
  json.List("inside", [&] {
    for (size_t i = 0; i < nodes.size() && path.empty(); ++i) {
      if (nodes[i].parent != top) continue;
      json.Object([&] {
        json.Field("name", nodes[i].name);
        json.Field("has_children", i + 1 < nodes.size() && nodes[i + 1].parent > top);
        AddFigures(figures[i], json);
      });
    }
  });
}

// The parameters p0, p1 and so on are a path.
std::string History(Request& request) {
  std::vector<std::string> path;
  while (auto name = request.Find("p" + std::to_string(path.size()))) path.push_back(*name);
  const model::Runs loaded = Checked(model::LoadRuns(request.library().Folders()));
  const model::Comparison comparison = Checked(CompareRuns(loaded.runs, {}));
  JsonWriter json;
  json.Object([&] {
    json.Field("report", [&] { json.Raw(ToJson(comparison, loaded.errors)); });
    json.Object("types", [&] {
      std::map<std::string_view, std::string_view> types;
      for (const model::Run& run : loaded.runs) {
        for (const profile::Metadatum& datum : run.tree.metadata)
          types.emplace(datum.key, datum.type);
      }
      for (const auto& [key, type] : types) json.Field(key, type);
    });
    json.List("levels", [&] {
      for (const model::Run& run : loaded.runs)
        json.Object([&] { AddLevel(run.tree, path, json); });
    });
  });
  return json.Take();
}

constexpr auto kTimeTable = std::to_array<Route>({{"tree", Tree}, {"history", History}});

}  // namespace

const std::span<const Route> kTimeRoutes = kTimeTable;

}  // namespace opscope::server
