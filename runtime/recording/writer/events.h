// The payloads of the rare events. debug_event.proto explains the numbers, and the tests hold them
// to protobuf's parser. All text is made UTF-8 here.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opscope/internal/handles.h"
#include "runtime/core/frames/frame.h"
#include "runtime/judge/finding.h"

namespace opscope::writer {

enum TensorDebugMode : uint8_t {
  kNoTensor = 1,
  kCurtHealth = 2,
  kConciseHealth = 3,
  kFullHealth = 4,
  kShape = 5,
  kFullTensor = 7,
};

struct Process {
  std::string run;
  std::string host;
  int64_t pid = 0;
  int64_t parent_pid = 0;
  std::optional<int> rank;
  int job_size = 0;
  std::vector<std::string> command;
  TensorDebugMode mode = kFullHealth;
  std::string ops;
  std::string dtypes;
  uint64_t keep = 0;
  uint64_t max_size = 0;
  bool sources = true;
  bool watch = false;
};

struct GraphOp {
  std::string_view type;
  std::string_view name;
  uint32_t graph;
  std::string_view graph_name;
  std::span<const std::string> inputs;
  int output_count;
  uint32_t first_output_id;
};

std::string GraphId(uint32_t graph);

std::string StartEvent(int64_t wall_ns, const Process& process);
std::string MetadataEvent(std::string_view key, const internal::MetadataValue& value);
std::string RegionPathEvent(uint32_t id, uint32_t parent, std::string_view name);
std::string FrameRuleEvent(std::string_view pattern, bool keep);
std::string NoteEvent(std::string_view text);
std::string WarningEvent(judge::Omen omen, uint64_t op);
std::string UnseenEvent(std::string_view text);
std::string FindingEvent(const judge::Finding& finding);
std::string ExitEvent(std::string_view failure);
std::string LossesEvent(uint64_t ops_dropped, std::string_view cause);
std::string RunEndEvent(int64_t wall_ns, bool recovered);

std::string SourceFileEvent(int64_t wall_ns, std::string_view host, std::string_view path,
                            std::span<const std::string> lines);
std::string FrameEvent(std::string_view id, uint32_t file_index, const frames::Frame& frame);

std::string GraphEvent(int64_t wall_ns, uint32_t graph, std::string_view name, uint32_t outer);
// A GraphOpCreation but for its code_location, which GraphOpEvent() adds.
std::string GraphOpCreation(const GraphOp& op);
std::string GraphOpEvent(int64_t wall_ns, std::string_view creation, std::string_view location);

}  // namespace opscope::writer
