#include "runtime/engine/watch.h"

namespace opscope::engine {

bool Watch::WantsFinite(judge::Site site, bool floating, bool summarised) {
  if (!MayWant(*site.second, floating)) return false;
  const base::Lock lock(mutex_);
  const bool recovers = bad_sites_.erase(site) != 0;
  site.second->bad_sites -= recovers ? 1 : 0;
  if (owed_ == Owed::kNothing || (owed_ == Owed::kFloating && !floating)) return recovers;
  owed_ = floating && summarised ? Owed::kNothing : Owed::kFloating;
  return true;
}

void Watch::NoteNonFinite(judge::Site site, bool may_last) {
  const base::Lock lock(mutex_);
  g_idle_epoch = 0;
  owed_ = Owed::kAny;
  if (may_last && bad_sites_.insert(site).second) ++site.second->bad_sites;
}

void Watch::IdleIfPossible(const judge::Judge& judge, uint32_t epoch) {
  if (!judge.has_only_marks()) return;
  const base::Lock lock(mutex_);
  if (owed_ != Owed::kNothing || !bad_sites_.empty() || !judge.has_only_marks()) return;
  g_idle_among_marks = judge.active();
  g_idle_epoch = epoch;
}

}  // namespace opscope::engine
