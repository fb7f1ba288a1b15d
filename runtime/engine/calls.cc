// The entry points behind <opscope/opscope.h> and <opscope/graph.h>.
#include "opscope/source/extent.h"
#include "runtime/core/op_traits.h"
#include "runtime/core/tensor/finite.h"
#include "runtime/engine/entry.h"
#include "runtime/stack/capture.h"

namespace opscope::engine {
namespace {

using namespace internal;  // NOLINT(google-build-using-namespace): this implements it.

// A host states its ops, and nothing else of what it does.
constexpr uint32_t kOfHost = kOpInputsMayBeMissing | kOpUnfollowed;

__attribute__((noinline)) const Stopped* ForCaller(const BreakpointError& error, Caller caller) {
  if (caller != Caller::kNative) std::terminate();  // No script has raised it: an uncaught error.
  thread_local std::optional<BreakpointError> kept;
  thread_local Stopped stopped;
  const BreakpointError::Place* origin = kept.emplace(error).origin();
  stopped = origin != nullptr ? Stopped{kept->what(), true,         origin->op,
                                        origin->file, origin->line, origin->function}
                              : Stopped{kept->what()};
  return &stopped;
}

// OnThread(), for work that may end at a breakpoint.
template <typename Work>
__attribute__((always_inline)) inline const Stopped* UntilStopped(Caller caller, const Work& work) {
  try {
    OnThread(false, work);
    return nullptr;
  } catch (const BreakpointError& error) {
    return ForCaller(error, caller);
  }
}

class EngineCalls final : public Calls {
 public:
  const Stopped* Record(std::string_view type, Tensors inputs, Tensors outputs) override {
    const auto is_finite = [](const Tensor& output) { return tensor::IsFinite(ViewOf(output)); };
    if (IsIdle() && !g_idle_among_marks.load(std::memory_order_relaxed) &&
        std::all_of(outputs.begin(), outputs.end(), is_finite))
      return nullptr;
    return RecordInFull(type, inputs, outputs);
  }

  __attribute__((noinline)) static const Stopped* RecordInFull(std::string_view type,
                                                               Tensors inputs, Tensors outputs) {
    return UntilStopped(
        Caller::kNative, [&](ThreadRecorder & thread) __attribute__((always_inline)) {
          const Name* name = thread.names.Intern(type);
          if (!Accepts(thread, *name) ||
              (thread.watching() && thread.PassesOver({.type = name}, inputs, outputs)))
            return false;
          thread.Commit({.type = name, .stack = stack::Capture(), .flags = kOfHost}, inputs,
                        outputs, Caller::kNative);
          return true;
        });
  }

  Checked Check(std::string_view label, const Operand& value, Caller caller) override {
    std::optional<bool> finite;
    const Stopped* stopped = UntilStopped(caller, [&](ThreadRecorder& thread) {
      if (!Attached(thread)) return false;
      const Name* name = thread.names.Intern(label, NameKind::kLabel);
      const OpCall call = {.type = thread.names.Intern("Check"),
                           .stack = stack::Capture(),
                           .label = thread.session().Affords(name) ? name : OverflowName(),
                           .flags = kOpIdentity};
      finite = thread.Check(call, value, caller);
      return true;
    });
    if (finite || stopped != nullptr) return {finite.value_or(false), stopped};
    if (value.summary != nullptr) return {value.summary->finite(), nullptr};
    return {HasValues(*value.view) && SummaryOf(*value.view).finite(), nullptr};
  }

  OpenOp* BeginOp(std::string_view type, const GraphDefinition* graph,
                  Tensors inputs) noexcept override {
    return OnThread<OpenOp*>(nullptr, [&](ThreadRecorder& thread) -> OpenOp* {
      const Name* name = graph != nullptr ? graph->name : thread.names.Intern(type);
      if (!Accepts(thread, *name)) return nullptr;
      return thread.Begin({.type = name, .stack = stack::Capture(), .flags = kOfHost}, graph,
                          inputs);
    });
  }

  const Stopped* FinishOp(OpenOp* open, Tensors outputs, Caller caller) override {
    const uint64_t end_ticks = base::Ticks();
    std::unique_ptr<OpenOp> op(open);
    return UntilStopped(caller, [&](ThreadRecorder& thread) {
      if (op->graph != nullptr) thread.LeaveGraph(*op);
      // An op that began in another recording, or in the parent of a fork, is not this one's.
      if (op->epoch == g_epoch && Attached(thread))
        thread.Finish(std::move(op), outputs, end_ticks, caller);
      return true;
    });
  }

  OpenRegion BeginRegion(std::string_view name) noexcept override {
    const auto* path = OnThread<const RegionPath*>(nullptr, [&](ThreadRecorder& thread) {
      return Attached(thread) ? thread.EnterRegion(name) : nullptr;
    });
    return {path, base::Ticks()};
  }

  const RegionPath* SwapRegion(const RegionPath* path) noexcept override {
    return OnThread<const RegionPath*>(
        nullptr, [&](ThreadRecorder& thread) { return thread.SwapRegion(path); });
  }

  void EndRegion(const OpenRegion& region) noexcept override {
    if (region.path == nullptr) return;
    const uint64_t end_ticks = base::Ticks();
    OnThread(false, [&](ThreadRecorder& thread) {
      thread.LeaveRegion(*region.path);
      // A region that ends in a forked child or a later recording must not open one by itself.
      if (thread.epoch() == g_epoch) thread.AppendRegion(region, end_ticks);
      return true;
    });
  }

  GraphDefinition* DefineGraph(std::string_view name,
                               const GraphDefinition* outer) noexcept override {
    return OnThread<GraphDefinition*>(nullptr, [&](ThreadRecorder& thread) {
      GraphDefinition* graph = NewGraph(thread.names.Intern(name), outer);
      if (Attached(thread)) thread.session().Define(graph);
      return graph;
    });
  }

  NodeDefinition* DefineNode(GraphDefinition* graph, std::string_view type, std::string_view name,
                             List<NodeOutput> inputs, int output_count) noexcept override {
    return OnThread<NodeDefinition*>(nullptr, [&](ThreadRecorder& thread) {
      NodeDefinition* node =
          NewNode(*graph, thread.names.Intern(type), name, inputs, output_count, stack::Capture());
      if (Attached(thread)) thread.session().Define(node);
      return node;
    });
  }

  const Stopped* Trace(NodeDefinition* node, Tensors outputs) override {
    return UntilStopped(Caller::kNative, [&](ThreadRecorder& thread) {
      if (Accepts(thread, *node->type)) thread.Trace(*node, outputs);
      return true;
    });
  }
};

}  // namespace

Calls& TheCalls() {
  static constinit EngineCalls calls;
  return calls;
}

}  // namespace opscope::engine
