// The blobs that are ranges of executions, graph traces or alerts.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "reader/provider/blobs.h"
#include "reader/report/json_writer.h"

namespace opscope::reader {

inline constexpr int64_t kMaxOpsInBlob = 1'000'000;

// As in the key: a negative end means all.
struct BlobRange {
  int64_t begin = 0;
  int64_t end = -1;
};

enum class Detail : uint8_t { kDigest, kData };

int64_t TraceCount(const BlobRun& run);

void WriteExecutions(const BlobRun& run, BlobRange range, Detail detail, JsonWriter& json);
// With `execution`, an index, the range counts only the traces that it caused.
void WriteTraces(const BlobRun& run, BlobRange range, Detail detail,
                 std::optional<int64_t> execution, JsonWriter& json);
void WriteAlerts(const BlobRun& run, BlobRange range, std::optional<std::string_view> type,
                 JsonWriter& json);

}  // namespace opscope::reader
