// A finished op on its way to the engine.
#pragma once

#include <vector>

#include "../common/sites.h"
#include "runtime/core/op_traits.h"
#include "tensors.h"

namespace opscope::pytorch {

inline bool MayStop(const internal::Name* type, Site site, bool at_sink) {
  internal::OpCall call;
  call.type = type;
  call.stack = site.stack;
  call.module = site.module;
  return Recorder().MaySave(call, at_sink);
}

struct Op {
  const internal::Name* type = nullptr;  // See DeviceQueue::Defer().
  const internal::Name* label = nullptr;
  Site site;
  uint32_t flags = 0;
  uint64_t start_ticks = 0;
  uint64_t end_ticks = 0;
  internal::Turn turn;
  bool waits_for_device = false;  // The op itself has, as item() does.
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<int64_t> samples;

  // Keeps the vectors' memory.
  void Reset(const internal::Name* new_type, Site new_site, uint32_t new_flags) {
    type = new_type;
    label = nullptr;
    site = new_site;
    flags = new_flags;
    start_ticks = end_ticks = 0;
    turn = {};
    waits_for_device = false;
    inputs.clear();
    outputs.clear();
  }

  Slot& AddInput(const at::Tensor& tensor) { return Add(tensor, inputs); }
  Slot& AddOutput(const at::Tensor& tensor) { return Add(tensor, outputs); }

 private:
  static Slot& Add(const at::Tensor& tensor, std::vector<Slot>& slots) {
    Slot& slot = slots.emplace_back();
    Describe(tensor, slot);
    return slot;
  }
};

}  // namespace opscope::pytorch
