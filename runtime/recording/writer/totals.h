// Adds up calls and time as records go by, so that a profile stays whole when they leave the
// window.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "runtime/recording/journal/records.h"
#include "runtime/recording/writer/coverage.h"

namespace opscope::writer {

class Transcriber;

std::filesystem::path TotalsPathOf(const std::filesystem::path& folder);

class Totals {
 public:
  // `transcriber` encodes the records, and knows their names. Near `max_bytes`, new kinds of op are
  // added up without their stack, and then without their type.
  Totals(Transcriber& transcriber, uint64_t max_bytes)
      : transcriber_(transcriber), max_bytes_(max_bytes) {}

  // For each record that was encoded.
  void Add(const journal::TimedRecord& record);

  // The most that Save() takes on disk, with the file that it replaces.
  uint64_t disk_bytes() const { return 2 * bytes_; }

  // Replaces the folder's totals at one stroke. All that was added must be in the file set or
  // still in the journal.
  absl::Status Save(const std::filesystem::path& folder, bool complete) const;

 private:
  struct Key {
    uint32_t region = 0;
    uint32_t type = 0;  // A name; for a trace, a node.
    uint32_t stack = 0;
    uint32_t module = 0;
    uint32_t phase = 0;
    journal::RecordKind kind = journal::RecordKind::kRegion;

    bool operator==(const Key&) const = default;
  };
  struct Hash {
    size_t operator()(const Key& key) const;
  };
  struct Sums {
    uint64_t calls = 0;
    uint64_t ticks = 0;
    uint64_t nested_ticks = 0;
    size_t order = 0;  // In `descriptions_`.
  };

  Sums& Open(Key key);
  std::string Describe(const Key& key);

  Transcriber& transcriber_;
  uint64_t max_bytes_;
  uint64_t bytes_ = 64;
  bool coarse_ = false;
  Coverage coverage_;
  absl::flat_hash_map<Key, Sums, Hash> sums_;
  std::vector<std::string> descriptions_;  // The fields of each Total that never change.
  absl::flat_hash_map<uint32_t, uint32_t> location_numbers_;  // By stack.
  std::string locations_;                                     // Encoded.
};

}  // namespace opscope::writer
