// What the public classes hold on the engine's behalf.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "opscope/internal/view.h"

namespace opscope::internal {

struct GraphDefinition;
struct NodeDefinition;
struct OpenOp;
struct RegionPath;

struct OpenRegion {
  const RegionPath* path = nullptr;
  uint64_t start_ticks = 0;
};

struct NodeOutput {
  NodeDefinition* node = nullptr;
  int slot = 0;
};

struct MetadataValue {
  enum class Type : uint8_t { kInteger, kReal, kBoolean, kText };
  Type type;
  int64_t integer;  // Also the boolean.
  double real;
  std::string_view text;
};

// The only cost of a call while nothing is recorded. The engine sets it.
extern OPSCOPE_EXPORT std::atomic<bool> g_recording;

inline bool IsRecording() noexcept {
  return __builtin_expect(static_cast<long>(g_recording.load(std::memory_order_acquire)), 0) != 0;
}

}  // namespace opscope::internal
