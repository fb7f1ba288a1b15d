#include "reader/store/timeline.h"

namespace opscope::reader {

using format::kExecution;
using format::kTraces;

Timeline::Timeline(const Process& process) : process_(process) {
  const auto& executions = process.ops(kExecution).entries();
  const auto& traces = process.ops(kTraces).entries();
  size_ = executions.size() + traces.size();
  if (executions.empty()) only_file_ = kTraces;
  if (executions.empty() || traces.empty()) return;
  merged_.reserve(size_);
  for (size_t execution = 0, trace = 0; merged_.size() < size_;) {
    const bool trace_first =
        execution == executions.size() ||
        (trace < traces.size() && traces[trace].end_time <= executions[execution].end_time);
    merged_.push_back(trace_first ? OpRef{kTraces, trace++} : OpRef{kExecution, execution++});
  }
}

size_t Timeline::site_count() const {
  return process_.ops(kExecution).sites().size() + process_.ops(kTraces).sites().size();
}

size_t Timeline::SiteAt(size_t position) const {
  const bool trace = RefAt(position).file == kTraces;
  return EntryAt(position).site + (trace ? process_.ops(kExecution).sites().size() : 0);
}

}  // namespace opscope::reader
