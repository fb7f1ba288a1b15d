// Where a thread is in the program, and what all threads share.
#pragma once

#include <ATen/record_function.h>
#include <c10/core/GradMode.h>

#include <atomic>
#include <utility>

#include "../common/link.h"
#include "../common/sites.h"
#include "../common/steps.h"
#include "engine.h"
#include "failure.h"
#include "runtime/core/op_traits.h"

namespace opscope::pytorch {

struct Backward {
  bool running = false;
  bool grad_mode = false;
  Site forward;  // Of the node being evaluated, if known.
};

class Call;

// Trivial, so that it still works in the destructors that run as the thread ends.
struct Thread {
  const at::RecordFunction* open_op = nullptr;  // What is nested in it is not recorded.
  // The outermost op on wrapper tensors. What is nested in it is recorded in its place.
  const at::RecordFunction* open_wrapper = nullptr;
  uint64_t wrapper_first_node = 0;
  bool wrapper_is_seed = false;
  bool busy = false;  // In our own code.
  bool in_optimizer = false;
  bool passed_by = false;
  uint64_t opaque_ops = 0;
  Call* call = nullptr;
  Backward backward;
  // Left by the op before. Only compared.
  const void* storage_being_initialised = nullptr;
};

inline thread_local Thread t_thread;

inline ForwardSites g_forward_sites;
inline Steps g_steps;
inline std::atomic<ModuleFinder> g_module_finder{nullptr};

// The ops that `work` runs are not the program's.
template <typename Work>
void OurOwnWork(Thread& thread, Work work) {
  const bool was_busy = std::exchange(thread.busy, true);
  Guarded(work);
  thread.busy = was_busy;
}

// Checkpointing reruns a forward pass inside the backward one, with gradients switched back on.
inline bool InBackward(const Thread& thread) {
  return thread.backward.running && (thread.backward.grad_mode || !c10::GradMode::is_enabled());
}

// As an OpFlag. An optimizer's closure may run a backward pass, and modules.
inline uint32_t PhaseOf(const Thread& thread) {
  if (InBackward(thread)) return internal::kOpBackward;
  return thread.in_optimizer && !c10::GradMode::is_enabled() ? internal::kOpOptimizer : 0U;
}

inline const internal::Name* CurrentModule() {
  const ModuleFinder find_module = g_module_finder.load(std::memory_order_acquire);
  return find_module != nullptr ? find_module() : nullptr;
}

inline Site CurrentSite(const Thread& thread) {
  if (InBackward(thread) && thread.backward.forward.stack != nullptr)
    return thread.backward.forward;
  return {Recorder().CaptureStack(internal::StackKind::kScriptOnly), CurrentModule()};
}

}  // namespace opscope::pytorch
