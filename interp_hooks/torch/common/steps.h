// Counts training steps from 0. A step ends with the first update that follows a backward pass.
#pragma once

#include <atomic>
#include <cstdint>

namespace opscope::pytorch {

// The methods that return a bool say whether a new step has begun.
class Steps {
 public:
  int64_t current() const { return step_; }

  void Reset() {
    step_ = 0;
    phase_ = Phase::kForward;
  }

  void BackwardRan() {
    if (phase_.load(std::memory_order_relaxed) == Phase::kForward) phase_ = Phase::kBackward;
  }

  bool OptimizerFinished() { return phase_.exchange(Phase::kForward) != Phase::kForward && Next(); }

  // An update that is written by hand has no end of its own, so the next forward pass is taken.
  void ParameterWritten() {
    if (phase_.load(std::memory_order_relaxed) == Phase::kBackward) phase_ = Phase::kUpdate;
  }

  bool GraphExtended() {
    return phase_.load(std::memory_order_relaxed) == Phase::kUpdate && OptimizerFinished();
  }

 private:
  enum class Phase : uint8_t { kForward, kBackward, kUpdate };

  bool Next() { return ++step_ != 0; }

  std::atomic<int64_t> step_{0};
  std::atomic<Phase> phase_{Phase::kForward};
};

}  // namespace opscope::pytorch
