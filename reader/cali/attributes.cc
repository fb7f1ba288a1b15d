#include "reader/cali/attributes.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"

namespace opscope::cali {
namespace {

constexpr uint64_t kHidden = 128;
constexpr uint64_t kNested = 256;
constexpr uint64_t kGlobal = 512;

Attribute Describe(const std::vector<Node>& nodes, NodeIndex index) {
  Attribute attribute = {.node = index, .name = nodes[index].data};
  std::string_view properties;
  const auto nearest = [](std::string_view& field, std::string_view value) {
    if (field.empty()) field = value;
  };
  for (NodeIndex i = nodes[index].parent; i != kNoNode; i = nodes[i].parent) {
    const Node& node = nodes[i];
    const std::string_view descriptor = nodes[node.attribute].data;
    if (node.attribute == kTypeAttribute) nearest(attribute.type, node.data);
    if (node.attribute == kPropertiesAttribute) nearest(properties, node.data);
    if (descriptor == "adiak.type") nearest(attribute.adiak_type, node.data);
    if (descriptor == "attribute.alias") nearest(attribute.alias, node.data);
    if (descriptor == "attribute.unit" || descriptor == "time.unit") {
      nearest(attribute.unit, node.data);
    }
  }
  uint64_t bits = 0;
  ParseNumber(properties, bits);
  attribute.hidden = (bits & kHidden) != 0;
  attribute.nested = (bits & kNested) != 0 && !attribute.hidden;
  attribute.global = (bits & kGlobal) != 0;
  return attribute;
}

decltype(profile::Metadatum::value) Typed(const Attribute& attribute, std::string_view text) {
  const auto is = [&](std::string_view type) {
    return attribute.type == type || attribute.adiak_type == type;
  };
  if (is("bool")) {
    if (text == "true" || text == "1") return true;
    if (text == "false" || text == "0") return false;
  }
  if (int64_t integer = 0; (is("int") || is("uint") || is("date")) && ParseNumber(text, integer)) {
    return integer;
  }
  if (double real = 0; is("double") && ParseNumber(text, real)) return real;
  return std::string(text);
}

}  // namespace

Attributes::Attributes(const Stream& stream) : slots_(stream.nodes().size()) {
  const std::vector<Node>& nodes = stream.nodes();
  all_.reserve(1 + std::ranges::count(nodes, kNameAttribute, &Node::attribute));
  all_.emplace_back();
  for (NodeIndex i = 0; i < nodes.size(); ++i) {
    if (nodes[i].attribute != kNameAttribute) continue;
    slots_[i] = all_.size();
    all_.push_back(Describe(nodes, i));
  }
}

absl::StatusOr<std::vector<profile::Metadatum>> MetadataOf(const Stream& stream,
                                                           const Attributes& attributes) {
  const std::vector<Node>& nodes = stream.nodes();
  struct Slot {
    size_t index;
    const Entry* entry;  // That set it last.
  };
  std::vector<profile::Metadatum> metadata;
  absl::flat_hash_map<std::string_view, Slot> slots;
  metadata.reserve(attributes.all().size());
  slots.reserve(attributes.all().size());
  std::vector<std::string_view> texts;
  const auto set = [&](const Attribute& attribute, std::string_view text, const Entry& entry) {
    if (attribute.hidden) return;
    const auto [it, added] = slots.try_emplace(attribute.name, Slot{metadata.size(), nullptr});
    if (added) {
      metadata.push_back({std::string(attribute.name)});
      texts.emplace_back();
    }
    profile::Metadatum& datum = metadata[it->second.index];
    std::string_view& first = texts[it->second.index];
    if (std::exchange(it->second.entry, &entry) != &entry) {
      first = text;
      datum.value = Typed(attribute, text);
      datum.type = attribute.adiak_type.empty() ? attribute.type : attribute.adiak_type;
    } else if (text != first) {
      // Several values along one chain are joined, as cali-query shows them.
      if (!std::holds_alternative<std::string>(datum.value)) datum.value = std::string(first);
      std::get<std::string>(datum.value).append("/").append(text);
      datum.type = "string";
    }
  };

  std::vector<bool> reached(nodes.size());
  std::vector<NodeIndex> chain;
  for (const Record& record : stream.records()) {
    if (!record.globals) continue;
    for (const Entry& entry : stream.EntriesOf(record)) {
      if (entry.direct) {
        set(attributes.At(entry.node), entry.value, entry);
        continue;
      }
      chain.clear();
      for (NodeIndex i = entry.node; i != kNoNode && !reached[i]; i = nodes[i].parent) {
        reached[i] = true;
        chain.push_back(i);
      }
      for (auto i = chain.rbegin(); i != chain.rend(); ++i) {
        set(attributes.At(nodes[*i].attribute), nodes[*i].data, entry);
      }
    }
  }
  // An editor may drop the last line end. The line is whole if it leaves out no metadata.
  for (NodeIndex i = 0; !stream.terminated() && i < nodes.size(); ++i) {
    if (attributes.At(nodes[i].attribute).global && !reached[i]) {
      return stream.Truncated(stream.records().back().line);
    }
  }
  return metadata;
}

}  // namespace opscope::cali
