// Recognises a native stack that this thread has had before, without unwinding it.
#pragma once

#include <deque>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/stack/unwinder.h"

namespace opscope::stack {

struct alignas(64) KnownStack {
  const void* base = nullptr;
  // What came after it last time. Programs loop, so this is tried first.
  KnownStack* successor = nullptr;
  const internal::Stack* interned = nullptr;  // For the caller to fill.
  uint64_t serial = 0;                        // Never reused within the thread.
  std::vector<uint32_t> unloadable;  // One frame in each object that dlclose() could remove.
  NativeStack stack;
  size_t shared_slots = 0;  // How many it has in common with the stack that it branches from.
};

class NativeCache {
 public:
  // `base` is as for Unwind(). The result is valid until the next call.
  KnownStack& Find(const void* base) {
    KnownStack* guess = last_ != nullptr ? last_->successor : nullptr;
    if (guess == nullptr || guess->base != base ||
        FirstDifference(guess->stack.slots, 0) != guess->stack.slots.size() ||
        (!guess->unloadable.empty() && !SameCode(*guess))) {
      guess = &Search(base);
    }
    if (guess != last_) Prefetch(guess->successor);
    last_ = guess;
    return *guess;
  }

 private:
  // The stack that failed, the slot at which it did, and what was there instead.
  using Branch = std::tuple<const KnownStack*, size_t, uintptr_t>;

  // Strictly in order: a slot may be read only once those before it have agreed.
  __attribute__((no_sanitize("address", "thread"))) static size_t FirstDifference(
      const std::vector<Slot>& slots, size_t from) {
    const Slot* slot = slots.data() + from;
    const Slot* const end = slots.data() + slots.size();
    for (; end - slot >= 8; slot += 8) {
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) {
        if (__builtin_expect(*slot[i].address != slot[i].value, 0)) return slot + i - slots.data();
      }
    }
    while (slot != end && *slot->address == slot->value) ++slot;
    return slot - slots.data();
  }

  // A loop over many stacks does not fit in the first-level cache.
  static void Prefetch(const KnownStack* next) {
    if (next == nullptr) return;
    const std::vector<Slot>& slots = next->stack.slots;
    for (size_t i = 0; i < slots.size(); i += 64 / sizeof(Slot)) __builtin_prefetch(&slots[i]);
    __builtin_prefetch(next->interned);
    __builtin_prefetch(next->successor);
    __builtin_prefetch(reinterpret_cast<const char*>(next->successor) + 64);
  }

  static bool SameCode(KnownStack& known);
  KnownStack& Search(const void* base);
  KnownStack& Learn(const void* base, const Branch& branch);
  void Clear();

  KnownStack* last_ = nullptr;
  absl::flat_hash_map<Branch, KnownStack*> branches_;
  std::deque<KnownStack> stacks_;
  KnownStack unrepeatable_;
  size_t frame_count_ = 0;
  uint64_t next_serial_ = 1;
};

}  // namespace opscope::stack
