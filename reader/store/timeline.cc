#include "reader/store/timeline.h"

namespace opscope::reader {

using format::kExecution;
using format::kTraces;

Timeline::Timeline(const Process& process) : process_(process) { Extend(); }

void Timeline::Extend() {
  const auto& executions = process_.ops(kExecution).entries();
  const auto& traces = process_.ops(kTraces).entries();
  auto execution = executions.begin() + static_cast<ptrdiff_t>(size() - is_trace_.ones());
  auto trace = traces.begin() + static_cast<ptrdiff_t>(is_trace_.ones());
  while (execution != executions.end() || trace != traces.end()) {
    const bool trace_first = execution == executions.end() ||
                             (trace != traces.end() && trace->end_time <= execution->end_time);
    is_trace_.Append(trace_first);
    ++(trace_first ? trace : execution);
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
