// The columns of a list of ops, the same in `opscope ops --json` and in a DataFrame.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "reader/query/op_table.h"
#include "reader/store/recording.h"

namespace opscope::reader {

using Cell = std::variant<std::monostate, bool, int64_t, double, std::string, std::vector<int64_t>>;

struct Column {
  enum Type : uint8_t { kFlag = 1, kInteger, kReal, kText, kIntegers };  // Cell's indices.

  const char* name;
  Type type;
  Cell (*read)(OpCursor& row);  // That type, or nothing.
};

std::span<const Column> Columns();

// One JSON object on one line, in ASCII.
std::string RowToJson(OpCursor& row);

// Process by process, each in order of time, until `visit` returns false.
void ForEachOp(const Recording& recording, const condition::Condition& where,
               absl::FunctionRef<bool(OpCursor& row)> visit);

}  // namespace opscope::reader
