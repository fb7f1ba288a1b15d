// The ops of one file, executions or graph traces, as much as is needed to find them again.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "runtime/core/format/debug_event.pb.h"
#include "runtime/core/format/file_set.h"

namespace opscope::reader {

enum OpTrait : uint16_t {
  kNotFinite = 1,  // Some output is not.
  kFault = 2,      // Some output is not finite at a sink.
  kFloating = 4,   // Some output can hold a NaN.
  kJudged = 8,     // The health of some such output is known.
  kReadsNotFinite = 16,
  kTrapped = 32,
  kFollowed = 64,  // It computes, and its source sees what is printed.
  kBatch = 128,
  kBackward = 256,
  kWritesPart = 512,
};

#pragma pack(push, 4)
struct OpEntry {
  uint64_t offset : 48;  // Of its record.
  uint64_t traits : 10;
  uint64_t duration_bits : 6;  // It took under 2 to this power of nanoseconds.
  uint64_t id;                 // Details.id; in TensorFlow's dumps, made up.
  double end_time;             // Seconds since 1970.
  uint32_t site;
};
#pragma pack(pop)
static_assert(sizeof(OpEntry) == 28);

// A place in the program: the executions of one type under one stack, or one graph op's output.
struct Site {
  std::string name;   // The execution's type, or the graph op's name.
  std::string place;  // A serialised CodeLocation, or the graph's id.
  uint32_t slot = 0;
};

class OpIndex {
 public:
  // `file` is kExecution or kTraces.
  explicit OpIndex(format::File file) : file_(file) {}
  OpIndex(const OpIndex&) = delete;
  OpIndex& operator=(const OpIndex&) = delete;

  // Returns false if the record holds no op of this file.
  bool Add(uint64_t offset, std::string_view record);

  const std::deque<OpEntry>& entries() const { return entries_; }
  const std::deque<Site>& sites() const { return sites_; }
  // With those that left the window.
  uint64_t recorded() const { return std::max<uint64_t>(recorded_, entries_.size()); }
  // The traits that at least one op has.
  uint16_t traits() const { return traits_; }
  uint32_t last_thread() const { return last_thread_; }  // They are numbered from 1.

 private:
  // Where Abseil has a string_view of its own, it hashes that several times as fast as std's.
  using SiteKey = std::tuple<absl::string_view, absl::string_view, uint32_t>;

  bool ScanOp(std::string_view op, bool with_summaries, OpEntry& entry);
  uint32_t Intern(const SiteKey& key);

  format::File file_;
  std::deque<OpEntry> entries_;  // Unlike a vector's, its memory never doubles.
  std::deque<Site> sites_;
  absl::flat_hash_map<SiteKey, uint32_t> site_numbers_;  // The keys point into `sites_`.
  uint64_t recorded_ = 0;
  uint16_t traits_ = 0;
  uint32_t last_thread_ = 0;
  pb::TensorProto tensor_;  // Reused, to keep its buffers.
};

}  // namespace opscope::reader
