// OPSCOPE_MODE=WATCH: which finite ops are stored all the same. A verdict needs to know only that
// the program went on after a non-finite value, and that a site has made numbers again.
#pragma once

#include <atomic>

#include "absl/container/flat_hash_set.h"
#include "runtime/core/base/sync.h"
#include "runtime/engine/names.h"
#include "runtime/judge/judge.h"

namespace opscope::engine {

// The epoch of a watched session in which a finite op matters only if it overwrites a mark, and
// whether there may be any.
inline constinit std::atomic<uint32_t> g_idle_epoch = 0;
inline constinit std::atomic<bool> g_idle_among_marks = false;

// Thread-safe.
class Watch {
 public:
  // Lock-free. False if no finite op of this type is to be stored.
  bool MayWant(const internal::Name& type, bool floating) const {
    return owed_.load(std::memory_order_relaxed) > (floating ? Owed::kNothing : Owed::kFloating) ||
           type.bad_sites.load(std::memory_order_relaxed) != 0;
  }

  bool WantsFinite(judge::Site site, bool floating, bool summarised);
  // `may_last` is for a value whose fate depends on what its site does next.
  void NoteNonFinite(judge::Site site, bool may_last);
  void IdleIfPossible(const judge::Judge& judge, uint32_t epoch);

 private:
  // What is to be stored next.
  enum class Owed : uint8_t { kNothing, kFloating, kAny };

  base::Mutex mutex_;
  std::atomic<Owed> owed_ = Owed::kAny;
  absl::flat_hash_set<judge::Site> bad_sites_;
};

}  // namespace opscope::engine
