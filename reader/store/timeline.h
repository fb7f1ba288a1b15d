// A process's executions and graph traces as one sequence.
#pragma once

#include "reader/store/bit_list.h"
#include "reader/store/op.h"

namespace opscope::reader {

// Each file keeps its own order, and the two are merged by when their ops ended.
class Timeline {
 public:
  explicit Timeline(const Process& process);

  // Appends the ops that the process has gained. No position changes.
  void Extend();

  size_t size() const { return is_trace_.size(); }
  OpRef RefAt(size_t position) const {
    if (is_trace_.ones() == 0) return {format::kExecution, position};
    const size_t traces = is_trace_.OnesBefore(position);
    return is_trace_[position] ? OpRef{format::kTraces, traces}
                               : OpRef{format::kExecution, position - traces};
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
  BitList is_trace_;
};

}  // namespace opscope::reader
