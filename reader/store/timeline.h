// A process's executions and graph traces as one sequence.
#pragma once

#include <vector>

#include "reader/store/op.h"

namespace opscope::reader {

// Each file keeps its own order, and the two are merged by when their ops ended.
class Timeline {
 public:
  explicit Timeline(const Process& process);

  size_t size() const { return size_; }
  OpRef RefAt(size_t position) const {
    return merged_.empty() ? OpRef{only_file_, position} : merged_[position];
  }
  const OpEntry& EntryAt(size_t position) const {
    const OpRef ref = RefAt(position);
    return process_.ops(ref.file).entries()[ref.index];
  }
  // Sites of both files, numbered together from 0.
  size_t site_count() const;
  size_t SiteAt(size_t position) const;

 private:
  const Process& process_;
  size_t size_ = 0;
  format::File only_file_ = format::kExecution;
  std::vector<OpRef> merged_;  // Empty if a file is.
};

}  // namespace opscope::reader
