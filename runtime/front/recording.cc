// <opscope/opscope.h> and <opscope/graph.h>, forwarded to the engine.
#include <vector>

#include "opscope/internal/recorder.h"
#include "opscope/opscope.h"
#include "runtime/front/loader.h"
#include "runtime/front/view.h"

namespace opscope {
namespace {

// Only for callers that have seen the engine at work.
internal::Recorder& TheRecorder() {
  return *internal::g_engine.load(std::memory_order_acquire)->recorder;
}

}  // namespace

namespace internal {

void Record(std::string_view type, Tensors inputs, Tensors outputs) {
  TheRecorder().Record(type, inputs, outputs);
}

OpenOp* BeginOp(std::string_view type, const GraphDefinition* graph, Tensors inputs) noexcept {
  return TheRecorder().BeginOp(type, graph, inputs);
}

void FinishOp(OpenOp* op, Tensors outputs) { TheRecorder().FinishOp(op, outputs, Caller::kNative); }

void AbandonOp(OpenOp* op) noexcept { TheRecorder().FinishOp(op, {}, Caller::kDestructor); }

OpenRegion BeginRegion(std::string_view name) noexcept { return TheRecorder().BeginRegion(name); }

void EndRegion(const OpenRegion& region) noexcept { TheRecorder().EndRegion(region); }

void SetMetadata(std::string_view key, const MetadataValue& value) noexcept {
  TheRecorder().SetMetadata(key, value);
}

}  // namespace internal

bool Start(const Options& options) noexcept {
  const internal::Engine* engine = internal::LoadEngine();
  if (engine == nullptr) return false;
  const std::string failure = engine->recorder->Start(&options, nullptr);
  if (!failure.empty()) internal::Warn(failure);
  return failure.empty();
}

void Stop() noexcept {
  if (internal::g_engine.load() != nullptr) TheRecorder().Stop();
}

void Flush() noexcept {
  if (internal::IsRecording()) TheRecorder().Flush();
}

bool Check(std::string_view name, const Tensor& value) {
  if (!internal::IsRecording()) return internal::AllFinite(ViewOf(value));
  return TheRecorder().Check(name, {.view = &ViewOf(value)}, internal::Caller::kNative);
}

Graph::Graph(std::string_view name) noexcept {
  if (internal::IsRecording()) definition_ = TheRecorder().DefineGraph(name, nullptr);
}

Graph::Graph(std::string_view name, const Graph& outer) noexcept {
  if (internal::IsRecording()) definition_ = TheRecorder().DefineGraph(name, outer.definition_);
}

Graph::Node Graph::AddOp(std::string_view type, std::string_view name, internal::List<Node> inputs,
                         int output_count) noexcept {
  Node added;
  if (definition_ == nullptr) return added;
  try {
    std::vector<internal::NodeOutput> edges;
    for (const Node& input : inputs) edges.push_back({input.node, input.slot});
    added.node = TheRecorder().DefineNode(definition_, type, name, edges, output_count);
  } catch (const std::bad_alloc&) {
    // The op stays undeclared, and its traces are passed over.
  }
  return added;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void Graph::Trace(const Node& op, Tensors outputs) const {
  if (op.node != nullptr && internal::IsRecording()) TheRecorder().Trace(op.node, outputs);
}

}  // namespace opscope
