// How many ops each source file and each line ran.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "reader/query/op_table.h"

namespace opscope::reader {

struct OpTally {
  void Add(const OpTally& other) {
    ops += other.ops;
    not_finite += other.not_finite;
  }

  uint64_t ops = 0;
  uint64_t not_finite = 0;
};

struct LineAnnotation {
  OpTally own;
  OpTally below;  // Ops that it only led to.
  std::set<std::string> types;
};

// Every file that has a line in some stack, with the ops whose place it holds.
std::map<std::string, OpTally> AnnotateFiles(OpTable& table);

std::map<int, LineAnnotation> AnnotateLines(OpTable& table, const std::string& path);

}  // namespace opscope::reader
