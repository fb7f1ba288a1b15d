// <opscope/opscope.h> and <opscope/graph.h>, forwarded to the engine.
#include <vector>

#include "opscope/opscope.h"
#include "opscope/source/control.h"
#include "opscope/source/extent.h"
#include "runtime/core/tensor/finite.h"
#include "runtime/front/loader.h"

namespace opscope {
namespace {

// Only for callers that have seen the engine at work.
const internal::Engine& TheEngine() { return *internal::g_engine.load(std::memory_order_acquire); }

}  // namespace

namespace internal {

bool Start(List<Setting> settings) noexcept {
  const Engine* engine = LoadEngine();
  if (engine == nullptr) return false;
  const std::string failure = engine->control->Start(&settings, nullptr);
  if (!failure.empty()) Warn(failure);
  return failure.empty();
}

const Stopped* Record(Chars type, Tensors inputs, Tensors outputs) {
  return TheEngine().calls->Record(type.view(), inputs, outputs);
}

Checked CheckValue(Chars name, const Tensor& value) {
  const bool readable = HasValues(ViewOf(value));
  if (static constinit std::atomic<bool> warned = false; !readable && !warned.exchange(true)) {
    Warn(
        "a check fails, as will any like it, because its value is not in CPU memory or is of an "
        "unknown type");
  }
  if (!IsRecording()) return {readable && tensor::IsFinite(ViewOf(value)), nullptr};
  return TheEngine().calls->Check(name.view(), {.view = &ViewOf(value)}, Caller::kNative);
}

OpenOp* BeginOp(Chars type, const GraphDefinition* graph, Tensors inputs) noexcept {
  return TheEngine().calls->BeginOp(type.view(), graph, inputs);
}

const Stopped* FinishOp(OpenOp* op, Tensors outputs) {
  return TheEngine().calls->FinishOp(op, outputs, Caller::kNative);
}

void AbandonOp(OpenOp* op) noexcept { TheEngine().calls->FinishOp(op, {}, Caller::kDestructor); }

OpenRegion BeginRegion(Chars name) noexcept { return TheEngine().calls->BeginRegion(name.view()); }

void EndRegion(const OpenRegion& region) noexcept { TheEngine().calls->EndRegion(region); }

void SetMetadata(Chars key, const MetadataValue& value) noexcept {
  TheEngine().control->SetMetadata(key.view(), value);
}

}  // namespace internal

void Stop() noexcept {
  if (internal::g_engine.load() != nullptr) TheEngine().control->Stop();
}

void Flush() noexcept {
  if (internal::IsRecording()) TheEngine().control->Flush();
}

internal::GraphDefinition* Graph::Define(internal::Chars name,
                                         const internal::GraphDefinition* outer) noexcept {
  return internal::IsRecording() ? TheEngine().calls->DefineGraph(name.view(), outer) : nullptr;
}

Graph::Node Graph::DefineNode(internal::Chars type, internal::Chars name,
                              internal::List<Node> inputs, int output_count) noexcept {
  Node added;
  if (definition_ == nullptr) return added;
  try {
    std::vector<internal::NodeOutput> edges;
    for (const Node& input : inputs) edges.push_back({input.node, input.slot});
    added.node =
        TheEngine().calls->DefineNode(definition_, type.view(), name.view(), edges, output_count);
  } catch (const std::bad_alloc&) {
    // The op stays undeclared, and its traces are passed over.
  }
  return added;
}

const internal::Stopped* Graph::TraceNode(const Node& op, Tensors outputs) {
  return op.node != nullptr && internal::IsRecording() ? TheEngine().calls->Trace(op.node, outputs)
                                                       : nullptr;
}

}  // namespace opscope
