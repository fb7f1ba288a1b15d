#include <algorithm>
#include <array>

#include "absl/strings/str_join.h"
#include "reader/profile/flat.h"
#include "reader/report/json_writer.h"

namespace opscope::profile {
namespace {

using reader::JsonWriter;

// Deeper rows have only their parent, so that recursion cannot make the text quadratic.
constexpr size_t kMaxPathLength = 256;

void PutFigures(JsonWriter& json, std::string_view key, const Figures& figures) {
  json.Object(key, [&] {
    json.Field("sum", figures.sum);
    json.Field("avg", figures.avg);
    json.Field("min", figures.min);
    json.Field("max", figures.max);
  });
}

template <typename Row>
void PutCosts(JsonWriter& json, const Row& row) {
  json.Field("ranks", row.ranks);
  json.Field("calls", static_cast<uint64_t>(std::min(row.calls.sum, 1e19)));
  PutFigures(json, "inclusive", row.inclusive);
  PutFigures(json, "exclusive", row.exclusive);
}

void PutNode(JsonWriter& json, const Profile& profile, const TreeNode& node) {
  const Tree& tree = profile.tree;
  std::vector<std::string_view> path = {node.name};
  for (int32_t at = node.parent; at != kNoParent && path.size() <= kMaxPathLength;
       at = tree.nodes[at].parent) {
    path.push_back(tree.nodes[at].name);
  }
  if (path.size() > kMaxPathLength) path.clear();
  std::ranges::reverse(path);
  json.Field("name", node.name);
  json.FieldOrNull("path", path);
  json.Field("parent", node.parent == kNoParent ? std::nullopt : std::optional(node.parent));
  const char* kind = "region";
  if (profile.by == By::kModule && !path.empty()) {
    kind = path.size() == 1 ? "phase" : "module";
    json.Field("phase", path.front());
    const std::vector<std::string> names(node.is_op ? path.end() : path.begin() + 1, path.end());
    json.FieldOrNull("module", absl::StrJoin(names, "."));
  }
  json.Field("kind", node.is_op ? "op" : kind);
  PutCosts(json, node);
}

void PutRow(JsonWriter& json, const Profile& profile, const FlatRow& row) {
  if (profile.by == By::kLine) {
    json.FieldOrNull("file", row.key.file);
    json.Field("line", row.key.line > 0 ? std::optional(row.key.line) : std::nullopt);
    json.FieldOrNull("function", row.function);
  } else {
    json.Field("op", row.key.op);
  }
  if (profile.by == By::kNode) {
    json.Field("graph", row.key.graph);
    json.Field("node", row.key.node);
  }
  PutCosts(json, row);
}

}  // namespace

std::string ToJson(const Profile& profile) {
  constexpr std::array<std::string_view, 5> kNames = {"region", "module", "op", "node", "line"};
  const Tree& tree = profile.tree;
  JsonWriter json;
  json.Object([&] {
    json.Field("by", kNames[static_cast<size_t>(profile.by)]);
    json.Field("ranks", tree.ranks);
    json.Object("metadata", [&] {
      for (const Metadatum& item : tree.metadata) {
        std::visit([&](const auto& value) { json.Field(item.key, value); }, item.value);
      }
    });
    json.List("rows", [&] {
      for (const FlatRow& row : profile.rows) json.Object([&] { PutRow(json, profile, row); });
      if (!IsTree(profile.by)) return;
      for (const TreeNode& node : tree.nodes) json.Object([&] { PutNode(json, profile, node); });
    });
    json.Field("notes", tree.notes);
  });
  return json.Take() + '\n';
}

}  // namespace opscope::profile
