// Between runs in two precisions every op differs. This tells by how much more than it should.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "reader/store/op.h"

namespace opscope::diff {

// Follows the error from tensor to tensor of the second run.
class Rounding {
 public:
  // Whether some pair so far has had floating-point types of two precisions.
  bool mixed() const { return unit_ != 0; }

  // The pair's error, as a multiple of the larger of one rounding and its inputs' errors.
  double Jump(const reader::Op& a, const reader::Op& b);
  // For an op that only the second run has, such as a cast.
  void Pass(const reader::Op& b) { Carry(b, 0); }

 private:
  double Carry(const reader::Op& b, double own);

  double unit_ = 0;
  std::array<absl::flat_hash_map<int64_t, float>, 2> errors_;  // The latest, and the older.
};

}  // namespace opscope::diff
