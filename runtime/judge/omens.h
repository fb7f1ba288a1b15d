// Signs of trouble in values that are still finite. docs/verdict.md has the rules.
#pragma once

#include <bit>
#include <deque>
#include <optional>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "runtime/core/base/sync.h"
#include "runtime/judge/facts.h"
#include "runtime/judge/finding.h"

namespace opscope::judge {

// For every output, so it is quick and does no floating-point arithmetic.
inline bool HasOminousRange(const internal::Summary& summary, DType dtype) {
  // Without their signs, doubles order as their bits do.
  const uint64_t magnitude = std::max(std::bit_cast<uint64_t>(summary.min) << 1,
                                      std::bit_cast<uint64_t>(summary.max) << 1);
  return dtype == DType::kFloat16 ? magnitude - 1 >= (std::bit_cast<uint64_t>(1024.0) << 1) - 1
                                  : magnitude >= std::bit_cast<uint64_t>(0x1p122) << 1;
}

inline bool MayBeOmen(const Value& output) {
  return output.summarised &&
         (output.sink == internal::Sink::kLoss || HasOminousRange(output.summary, output.dtype));
}

// Whether all that Omens::Observe() needs to find an underflow is the input's summary.
inline bool MayHaveUnderflowed(const Op& op, const Value& output) {
  return op.Has(internal::kOpBackward) && op.Has(internal::kOpSelects) &&
         output.dtype == DType::kFloat16 && output.summary.zero == output.summary.size;
}

// Thread-safe.
class Omens {
 public:
  // Gives each kind once.
  Omen Observe(const Op& op, std::span<const Value> inputs, const Value& output);

 private:
  struct Losses {
    std::deque<double> recent;
    double largest_before = 0;
    uint64_t count = 0;
  };

  bool Explodes(const Op& op, double loss);
  bool NearsLimit(const Op& op, const Value& output, double magnitude);

  base::Mutex mutex_;
  absl::flat_hash_map<Site, Losses> losses_;
  absl::flat_hash_map<std::pair<Site, uint64_t>, double> first_magnitudes_;
  absl::flat_hash_set<Omen> given_;
};

}  // namespace opscope::judge
