// The elements of tensors, which a recording holds under FULL_TENSOR and for the ops that met a
// breakpoint.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "reader/store/op.h"

namespace opscope::reader {

struct TensorValues {
  DType dtype = DType::kUnknown;
  std::vector<int64_t> shape;
  std::string bytes;  // Row-major, little-endian.
};

// Nothing if it is damaged, holds no numbers or has more than `max_bytes`.
std::optional<TensorValues> ValuesOf(const pb::TensorProto& tensor, uint64_t max_bytes);

// TensorFlow gives the value in a graph trace no id, so there it is the op's id, negated.
int64_t TensorIdOf(const Op& op, size_t output);

// Of one output of an op that `reader` has read.
absl::StatusOr<TensorValues> LoadValues(const Process& process, OpReader& reader, const Op& op,
                                        size_t output);

// Of an input or an output for which `stored` is set.
absl::StatusOr<TensorValues> LoadStored(const Process& process, const Value& value);

// Indexes a process's outputs and stored inputs when first asked, and again after it has changed.
class TensorFinder {
 public:
  absl::StatusOr<TensorValues> Find(const Process& process, int64_t tensor_id);

 private:
  void Index(const Process& process);

  std::array<uint64_t, 4> indexed_{};  // The sizes of the two indexes and of their files.
  absl::flat_hash_map<int64_t, OpRef> holders_;
};

}  // namespace opscope::reader
