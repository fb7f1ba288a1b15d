// Ops read in full, on demand.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reader/store/process.h"
#include "reader/store/value.h"

namespace opscope::reader {

struct OpRef {
  format::File file : 8;  // kExecution or kTraces.
  uint64_t index : 56;    // In that file's OpIndex.
};

// An execution or a graph trace.
struct Op {
  OpRef ref{};
  uint64_t id = 0;
  uint64_t ordinal = 0;  // In its file, counting ops that left the window.
  uint32_t site = 0;
  double wall_time = 0;
  int64_t step = 0;
  std::optional<uint64_t> duration_ns;
  uint32_t thread = 0;
  uint64_t sequence = 0;  // Like `ordinal`, for its thread alone; 0 in TensorFlow's dumps.
  uint32_t region = 0;
  uint32_t flags = 0;  // internal::OpFlag bits.
  std::string type;
  std::string label;
  std::string module;
  std::string node;      // A trace's op in its graph.
  std::string graph_id;  // The graph of that op, or the one that an execution ran.
  // Only an op that met a value that is not finite knows more of its inputs than their ids.
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::vector<int64_t> samples;  // As in pb::Details.
};

// Holds up to two descriptors, and is fastest going forwards. For one thread.
class OpReader {
 public:
  explicit OpReader(const Process& process) : process_(process) {}

  // All give nothing if the record is malformed, or has gone since it was indexed.
  std::optional<Op> Read(OpRef ref);
  bool Read(OpRef ref, Op& op);                // Faster, since it reuses the memory of `op`.
  const pb::DebugEvent* ReadEvent(OpRef ref);  // Valid until the next call.
  std::string_view ReadRecord(OpRef ref);      // The same, unparsed; empty if it has gone.

 private:
  const Process& process_;
  std::optional<Cursor> executions_;
  std::optional<Cursor> traces_;
  pb::DebugEvent event_;
};

}  // namespace opscope::reader
