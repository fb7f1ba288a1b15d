// One thread's side of recording. For an op with a known stack and finite outputs, nothing here
// takes a lock, allocates, makes a system call or does floating-point arithmetic.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "opscope/source/breaks.h"
#include "opscope/source/control.h"
#include "runtime/engine/break_filter.h"
#include "runtime/engine/kept_inputs.h"
#include "runtime/engine/session.h"

namespace opscope::internal {

// An Op between its constructor and Finish().
struct OpenOp {
  OpCall call;
  const GraphDefinition* graph;
  uint32_t epoch;
  uint64_t id;
  uint64_t outer_execution;
  std::vector<View> views;
  std::vector<judge::Value> inputs;
  engine::KeptInputs kept;
};

}  // namespace opscope::internal

namespace opscope::engine {

class ThreadRecorder {
 public:
  ~ThreadRecorder() { Detach(); }

  bool busy = false;  // Against re-entry, from the host's allocator or a signal handler.
  NameCache names;
  KeptInputs kept;  // For the next op that is committed.

  uint32_t epoch() const { return epoch_; }
  Session& session() const { return *session_; }
  // `session` must be open.
  void Attach(std::shared_ptr<Session> session);
  void Detach();

  // The rest needs a session. `Operands` is a List of Tensor or of Operand. What ends an op
  // throws the BreakpointError that is left for `caller`.
  template <typename Operands>
  __attribute__((flatten)) void Commit(const internal::OpCall& call, Operands inputs,
                                       Operands outputs, internal::Caller caller);
  // While watching(): whether the op, which needs no stack for this, is finite and done with.
  template <typename Operands>
  bool PassesOver(const internal::OpCall& call, Operands inputs, Operands outputs);
  bool watching() const { return watching_; }
  // For operands that are parts of larger tensors. Returns whether an input has taken its id.
  bool LinkParts(const internal::OpCall& call) const;
  void Lent(internal::Extent extent, const internal::Stack* stack);
  bool Check(const internal::OpCall& call, const internal::Operand& operand,
             internal::Caller caller);
  internal::OpenOp* Begin(const internal::OpCall& call, const internal::GraphDefinition* graph,
                          Tensors inputs);
  void Finish(std::unique_ptr<internal::OpenOp> op, Tensors outputs, uint64_t end_ticks,
              internal::Caller caller);
  void Trace(internal::NodeDefinition& node, Tensors outputs);
  bool MaySave(const internal::OpCall& call, bool at_sink) {
    return __builtin_expect(filter_ != nullptr, 0) && filter_->MaySave(call, at_sink);
  }

  const internal::RegionPath* EnterRegion(std::string_view name);
  // These four work without a session.
  const internal::RegionPath* region() const { return region_; }
  const internal::RegionPath* SwapRegion(const internal::RegionPath* path) {
    return std::exchange(region_, path);
  }
  void LeaveRegion(const internal::RegionPath& path) { region_ = path.parent; }
  void LeaveGraph(const internal::OpenOp& op) { execution_ = op.outer_execution; }
  void AppendRegion(const internal::OpenRegion& region, uint64_t end_ticks);

 private:
  using Values = std::span<judge::Value>;

  // An op on its way into the ring.
  struct Entry {
    const internal::OpCall& call;
    uint64_t id;
    uint64_t end_ticks;
    internal::Caller caller;
    internal::OperandValues* values = nullptr;
    const internal::GraphDefinition* graph = nullptr;
    const internal::NodeDefinition* node = nullptr;
    uint32_t slot = 0;
    const KeptInputs* kept = nullptr;
  };

  // All but the first have their inputs described.
  enum class Outcome : uint8_t { kPlain, kDetailed, kStopped };

  class CurrentOp;

  uint64_t Sequence() const { return ops_ + traces_ + passed_over_; }
  uint64_t NewIds(uint64_t count);
  Values Scratch(size_t count);
  bool Readable(const judge::Value& value) const;
  void Summarise(judge::Value& value) const;
  void Identify(judge::Value& input, Values outputs) const;
  bool Finish(const Entry& entry, Values inputs, Values outputs);
  bool LinkPart(const internal::Operand& part, bool written, bool late) const;
  template <typename Operands>
  __attribute__((flatten, noinline)) void CommitAny(const internal::OpCall& call, Operands inputs,
                                                    Operands outputs, internal::Caller caller);

  // In thread_ring.cc.
  template <typename Operands>
  bool TryCommitPlain(const internal::OpCall& call, Operands inputs, Operands outputs);
  journal::OpRecord RecordOf(const internal::OpCall& call, uint64_t id, uint64_t end_ticks);
  void Append(const Entry& entry, Values inputs, Values outputs, Outcome outcome);
  void AppendInParts(const Entry& entry, Values inputs, Values outputs, Outcome outcome);
  template <typename Write>
  bool WithRoom(size_t bytes, const Write& write);

  // In thread_facts.cc.
  judge::Ruling Follow(const Entry& entry, Values inputs, Values outputs, bool finite);
  void RecordUnrecorded(const Entry& entry, Values inputs, Values outputs);
  void ReadOmens(const Entry& entry, Values inputs, Values outputs);
  void Conclude(const Entry& entry, const judge::Ruling& ruling, bool finite);

  // In thread_watch.cc.
  bool WatchKeeps(const Entry& entry, Values outputs, Outcome outcome);

  // In thread_graphs.cc.
  void FinishRun(const Entry& entry, Values given_inputs, Values outputs);
  std::shared_ptr<const tensor::Snapshot> KeepForConsumers(const internal::TracedOutput& output,
                                                           const internal::View& view);

  // In thread_breaks.cc.
  void Store(judge::Value& value, const internal::View& view, uint64_t& first_segment);
  void StoreOutputs(Values inputs, Values outputs);
  void KeepOrigin(const Entry& entry, Values inputs, Values outputs, const judge::Origin& origin);
  Outcome Save(const Entry& entry, Values inputs, Values outputs, BreakFilter::Verdict verdict);
  void Stop(const Entry& entry, Values inputs, Values outputs, const judge::Origin* origin);
  [[noreturn]] void Throw();
  void ThrowIfStopped() {
    if (__builtin_expect(thrown_.has_value(), 0)) Throw();
  }

  uint32_t epoch_ = 0;
  uint32_t thread_ = 0;
  Lane* lane_ = nullptr;
  std::shared_ptr<Session> session_;
  const Config* config_ = nullptr;
  bool stores_outputs_ = false;
  bool has_batches_ = false;
  bool watching_ = false;
  bool plain_ = false;                     // No setting asks for more than a summary and a record.
  std::unique_ptr<BreakFilter> filter_;    // Null without breakpoints.
  std::optional<BreakpointError> thrown_;  // Once the op's bookkeeping is done.
  uint64_t next_id_ = 0;
  uint64_t id_limit_ = 0;
  uint64_t ops_ = 0;
  uint64_t traces_ = 0;
  uint64_t regions_ = 0;
  uint64_t passed_over_ = 0;
  uint64_t quiet_ops_ = 0;  // Those of them since the last that was not finite.
  const internal::RegionPath* region_ = nullptr;
  uint64_t execution_ = 0;         // The run of a graph that this thread is in.
  uint64_t node_start_ticks_ = 0;  // When we last handed control back to that run.
  std::vector<judge::Value> scratch_;
  std::vector<internal::View> traced_views_;
  std::vector<std::unique_ptr<internal::OpenOp>> spare_ops_;
};

}  // namespace opscope::engine
