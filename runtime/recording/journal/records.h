// What a ring holds. Every record starts with a RecordHead, and its size is a multiple of 8.
#pragma once

#include <cstddef>
#include <cstdint>

#include "opscope/internal/view.h"
#include "runtime/core/format/tensor_links.h"

namespace opscope::journal {

enum class RecordKind : uint8_t { kPadding, kOp, kTrace, kRegion };

// An op with more is recorded in parts.
inline constexpr size_t kMaxOperands = 128;
inline constexpr size_t kMaxSamples = 4096;

struct RecordHead {
  uint32_t bytes;
  RecordKind kind;
  uint8_t input_count;
  uint8_t output_count;
  uint8_t detailed_input_count;
};

// A region's whole record, and the start of an op's.
struct TimedRecord {
  RecordHead head;
  uint64_t end_ticks;
  uint64_t start_ticks;  // 0 if it was not timed.
  uint64_t sequence;
  int64_t step;
  uint32_t thread;
  uint32_t region;
};

// Followed by the inputs' ids, a tensor for each output and each detailed input, and any samples.
struct OpRecord {
  TimedRecord timed;
  uint64_t id;
  uint64_t execution_id;  // Traces only.
  uint32_t type;          // A name; for a trace, a node.
  uint32_t stack;
  uint32_t label;
  uint32_t module;
  uint32_t graph;  // For a trace, the output slot.
  uint32_t flags;
};

enum TensorBit : uint8_t { kHasSummary = 1, kHasLink = 2, kHasValues = 4, kIsFault = 8 };

// Followed by the shape, then by a Summary, a Link and a StoredValues as `bits` says.
struct TensorRecord {
  uint64_t id;
  DType dtype;
  uint8_t rank;
  uint8_t bits;
  uint8_t sink;
  uint32_t unused;
};

static_assert(sizeof(RecordHead) == 8 && sizeof(TimedRecord) == 48 && sizeof(OpRecord) == 88);
static_assert(sizeof(TensorRecord) == 16 && sizeof(internal::Summary) == 80);

inline constexpr size_t kMaxTensorBytes =
    sizeof(TensorRecord) + internal::kMaxRank * sizeof(int64_t) + sizeof(internal::Summary) +
    sizeof(format::Link) + sizeof(format::StoredValues);

constexpr size_t MaxOpBytes(size_t inputs, size_t outputs) {
  return sizeof(OpRecord) + inputs * sizeof(uint64_t) + (inputs + outputs) * kMaxTensorBytes;
}

}  // namespace opscope::journal
