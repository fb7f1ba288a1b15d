// Between runs in two precisions every op differs. This tells by how much more than it should.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "reader/store/op.h"

namespace opscope::diff {

// Follows the error from tensor to tensor of the second run.
class Rounding {
 public:
  // Without `sees_all`, an input that it does not know may have any error.
  explicit Rounding(bool sees_all) : sees_all_(sees_all) {}

  // Whether some pair so far has had floating-point types of two precisions.
  bool mixed() const { return unit_ != 0; }

  // The pair's error, as a multiple of the larger of one rounding and its inputs' errors.
  double Jump(const reader::Op& a, const reader::Op& b);
  // For an op that only the second run has, such as a cast.
  void Pass(const reader::Op& b);

 private:
  struct Error {
    double relative = 0;
    double magnitude = 0;  // Of the tensor itself.
  };

  Error OfInputs(const reader::Op& b) const;
  void Remember(const reader::Op& b, double relative);

  bool sees_all_;
  double unit_ = 0;
  double fine_unit_ = 0;
  std::array<absl::flat_hash_map<int64_t, Error>, 2> errors_;  // The older, and the latest.
};

}  // namespace opscope::diff
