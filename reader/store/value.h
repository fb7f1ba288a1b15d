// What a recording knows about one tensor, whoever wrote it and in whichever mode.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "opscope/dtype.h"
#include "runtime/core/format/debug_event.pb.h"

namespace opscope::reader {

enum class Health : uint8_t { kUnknown, kFinite, kNotFinite };

// Of the finite elements.
struct Range {
  double min = 0;
  double max = 0;
  double mean = 0;

  double magnitude() const { return max > -min ? max : -min; }
};

struct Value {
  int64_t tensor_id = 0;
  DType dtype = DType::kUnknown;
  std::optional<std::vector<int64_t>> shape;
  std::optional<uint64_t> size;
  Health health = Health::kUnknown;
  // All three are 0 for a value that is not finite if the mode kept no counts.
  uint64_t nan = 0;
  uint64_t neg_inf = 0;
  uint64_t pos_inf = 0;
  uint64_t zeros = 0;  // Counted only for inputs.
  std::optional<Range> range;
  pb::Lineage lineage;
  pb::Sink sink = pb::SINK_NONE;
  bool fault = false;
  std::optional<pb::StoredValues> stored;

  bool not_finite() const { return health == Health::kNotFinite; }
  bool only_inf() const { return nan == 0 && (neg_inf | pos_inf) != 0; }
  // Whether it can hold a NaN. TensorFlow's briefer modes name no type but summarise only those.
  bool floating() const;
};

// Reuses the memory of `value`. False for malformed bytes.
bool ReadValue(std::string_view tensor_details, Value& value);

// From tfdbg2's own summary, or under FULL_TENSOR from the elements.
Value ValueOf(pb::TensorDebugMode mode, const pb::TensorProto& tensor);

}  // namespace opscope::reader
