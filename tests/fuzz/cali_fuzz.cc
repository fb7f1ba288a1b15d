// The parser of Caliper's files. Any .cali file is a seed.
#include <cstdlib>

#include "reader/cali/read.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto tree = opscope::cali::ParseTree({data, data + size}, "fuzz.cali");
  if (!tree.ok()) {
    if (tree.status().message().rfind("fuzz.cali:", 0) != 0) std::abort();
    return 0;
  }
  if (tree->nodes.empty() && tree->notes.empty()) std::abort();
  // Depth first: a node's parent lies on the way to the node before it.
  for (int32_t i = 0; i < std::ssize(tree->nodes); ++i) {
    int32_t open = i - 1;
    while (open > tree->nodes[i].parent) open = tree->nodes[open].parent;
    if (open != tree->nodes[i].parent) std::abort();
  }
  return 0;
}
