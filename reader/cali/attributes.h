// What a file says about its attributes, and the run's metadata that they carry.
#pragma once

#include <vector>

#include "reader/cali/stream.h"
#include "reader/profile/tree.h"

namespace opscope::cali {

struct Attribute {
  NodeIndex node = kNoNode;
  std::string_view name;
  std::string_view type;  // Caliper's: "int", "uint", "double", "string"...
  std::string_view adiak_type;
  std::string_view alias;
  std::string_view unit;
  bool hidden = true;
  bool nested = false;  // Its values are parts of paths.
  bool global = false;
};

class Attributes {
 public:
  explicit Attributes(const Stream& stream);

  // A hidden one without a name, if `node` is no attribute.
  const Attribute& At(NodeIndex node) const { return all_[slots_[node]]; }
  const std::vector<Attribute>& all() const { return all_; }

 private:
  std::vector<Attribute> all_;
  std::vector<uint32_t> slots_;
};

// Of all `globals` records. A value that does not suit its declared type stays text.
absl::StatusOr<std::vector<profile::Metadatum>> MetadataOf(const Stream& stream,
                                                           const Attributes& attributes);

}  // namespace opscope::cali
