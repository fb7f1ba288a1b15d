// A process's ops in the form in which they are aligned.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "reader/diff/align.h"
#include "reader/query/op_table.h"

namespace opscope::diff {

struct Thread {
  std::vector<Step> steps;
  bool has_gaps = false;  // Some of its ops have left the window.
};

using Threads = std::vector<Thread>;

struct SiteHashes {
  uint64_t stack = 0;
  uint64_t line = 0;
  uint64_t type = 0;
  bool has_text = true;
  bool imports = false;  // It is a library's doing as that is imported.
};

using Sites = std::array<std::vector<SiteHashes>, 2>;  // Of executions, and of traces.

// Of the same process in the two runs.
std::array<Sites, 2> HashSites(reader::OpTable& a, reader::OpTable& b);

// Leaves out the ops whose outputs may be uninitialised memory, and those of libraries' imports.
class StepReader {
 public:
  StepReader(reader::OpCursor& row, Sites sites, const condition::Condition& where);

  // The next step of the first thread, at whose op it leaves the cursor. Null at the end. Other
  // threads' steps are kept on the way.
  const Step* NextOfFirstThread();
  bool first_has_gaps() const {
    return !by_number_.empty() && by_number_.at(first_).thread.has_gaps;
  }

  // The step that was last given, if any, and all that were not. In the order of the threads'
  // numbers.
  Threads TakeRest();

 private:
  struct Reading {
    Thread thread;
    std::array<uint64_t, 2> counts{};
  };

  bool IsInitialised(const reader::Op& op, uint32_t traits);

  reader::OpCursor& row_;
  Sites sites_;
  reader::Matcher matcher_;
  bool has_partial_writes_;
  size_t position_ = 0;
  uint32_t first_ = 0;
  std::optional<Step> given_;
  std::map<uint32_t, Reading> by_number_;
  // By tensor id, in blocks of 64.
  absl::flat_hash_map<int64_t, uint64_t> initialised_;
};

}  // namespace opscope::diff
