// The syntax of Caliper's text format: nodes, and the records that refer to them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace opscope::cali {

using NodeIndex = uint32_t;  // Into Stream::nodes().
inline constexpr NodeIndex kNoNode = UINT32_MAX;

// The attributes that every file knows.
inline constexpr NodeIndex kNameAttribute = 8;
inline constexpr NodeIndex kTypeAttribute = 9;
inline constexpr NodeIndex kPropertiesAttribute = 10;

struct Node {
  uint64_t id = 0;
  std::string_view data;
  NodeIndex attribute = kNoNode;
  NodeIndex parent = kNoNode;
  uint32_t line = 0;  // Of its definition, or until then of its first use. 0 if built in.
};

// A reference to a node and its ancestors, or a direct value of the attribute `node`.
struct Entry {
  NodeIndex node;
  bool direct;
  std::string_view value;
};

struct Record {
  bool globals;
  uint32_t line;
  uint32_t first_entry;
  uint32_t entry_count;
};

// Holds views of its own text, and so stays where it is.
class Stream {
 public:
  static constexpr size_t kMaxBytes = size_t{1} << 31;
  static constexpr uint32_t kMaxDepth = 20'000;  // Of a chain of parents.

  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // Call once. After success every node that is used is defined, and every chain of parents ends.
  absl::Status Parse(std::string text, std::string_view file_name);

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Record>& records() const { return records_; }
  std::span<const Entry> EntriesOf(const Record& record) const {
    return std::span(entries_).subspan(record.first_entry, record.entry_count);
  }

  // Whether the last record has its line end. If not, it is a `globals` record of references only,
  // and the caller must judge whether that is whole.
  bool terminated() const { return terminated_; }

  absl::Status Error(uint32_t line, std::string_view message) const;  // "FILE:LINE: MESSAGE"
  absl::Status Truncated(uint32_t line) const;

 private:
  class Parser;

  std::string file_name_;
  std::string text_;
  std::vector<Node> nodes_;
  std::vector<Record> records_;
  std::vector<Entry> entries_;
  bool terminated_ = true;
};

// The whole text as a number, less surrounding blanks.
bool ParseNumber(std::string_view text, int64_t& number);
bool ParseNumber(std::string_view text, uint64_t& number);
bool ParseNumber(std::string_view text, double& number);

// At most a few dozen bytes of `text`, in quotes, for a message.
std::string Quoted(std::string_view text);

}  // namespace opscope::cali
