#include "runtime/stack/native_cache.h"

#include <algorithm>

namespace opscope::stack {
namespace {

constexpr size_t kMaxFramesPerThread = size_t{1} << 17;  // About 8 MB.

}  // namespace

// After dlclose(), another library may have the same return addresses.
bool NativeCache::SameCode(KnownStack& known) {
  const NativeStack& stack = known.stack;
  return std::ranges::all_of(
             known.unloadable,
             [&](uint32_t i) { return StillPlaced(*stack.placements[i], stack.frames[i].pc); }) ||
         CountUnloads() == stack.unloads;
}

__attribute__((no_sanitize("address", "thread"))) KnownStack& NativeCache::Search(
    const void* base) {
  Branch branch = {nullptr, 0, reinterpret_cast<uintptr_t>(base)};
  for (auto next = branches_.find(branch); next != branches_.end(); next = branches_.find(branch)) {
    KnownStack& known = *next->second;
    const std::vector<Slot>& slots = known.stack.slots;
    const size_t differs = FirstDifference(slots, known.shared_slots);
    if (differs < slots.size()) {
      branch = {&known, differs, *slots[differs].address};
    } else if (SameCode(known)) {
      if (last_ != nullptr) last_->successor = &known;
      return known;
    } else {
      Clear();
      return Search(base);
    }
  }
  if (frame_count_ > kMaxFramesPerThread) {
    Clear();
    return Search(base);
  }
  return Learn(base, branch);
}

KnownStack& NativeCache::Learn(const void* base, const Branch& branch) {
  KnownStack learned{.base = base, .serial = next_serial_++, .stack = Unwind(base)};
  const NativeStack& stack = learned.stack;
  if (!stack.repeatable || stack.frames.empty()) {
    learned.serial = 0;
    return unrepeatable_ = std::move(learned);
  }
  for (uint32_t i = 0; i < stack.placements.size(); ++i) {
    const Placement* placement = stack.placements[i];
    const auto same = [&](uint32_t other) { return stack.placements[other] == placement; };
    if (placement != nullptr && !placement->permanent &&
        std::ranges::none_of(learned.unloadable, same)) {
      learned.unloadable.push_back(i);
    }
  }
  if (const auto& [parent, agreed, value] = branch; parent != nullptr) {
    const auto common = std::ranges::mismatch(stack.slots, parent->stack.slots);
    learned.shared_slots = std::min<size_t>(agreed, common.in1 - stack.slots.begin());
  }
  frame_count_ += stack.frames.size();
  KnownStack& known = stacks_.emplace_back(std::move(learned));
  branches_[branch] = &known;
  if (last_ != nullptr) last_->successor = &known;
  return known;
}

void NativeCache::Clear() {
  last_ = nullptr;
  unrepeatable_.successor = nullptr;
  branches_.clear();
  stacks_.clear();
  frame_count_ = 0;
}

}  // namespace opscope::stack
