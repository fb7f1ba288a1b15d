// Which memory holds non-finite values.
#pragma once

#include <array>
#include <atomic>
#include <map>

#include "runtime/judge/taint.h"

namespace opscope::judge {

// Only the first three methods are thread-safe.
class TaintMap {
 public:
  bool empty() const { return count_.load(std::memory_order_relaxed) == 0; }
  bool has_only_marks() const { return others_.load(std::memory_order_relaxed) == 0; }
  // Never false for an extent that overlaps a taint.
  bool MayOverlap(internal::Extent extent) const;

  template <typename Visit>
  void ForEachOverlapping(internal::Extent extent, const Visit& visit) const {
    if (extent.begin >= extent.end) return;
    for (auto it = by_end_.upper_bound(extent.begin);
         it != by_end_.end() && it->second.begin < extent.end; ++it) {
      visit(it->second.taint);
    }
  }

  void Erase(internal::Extent extent);
  void Assign(internal::Extent extent, TaintPtr taint);

 private:
  struct Piece {
    uintptr_t begin;
    TaintPtr taint;
  };
  using Pieces = std::map<uintptr_t, Piece>;

  void Insert(internal::Extent extent, TaintPtr taint);
  Pieces::iterator Remove(Pieces::iterator piece);
  void Count(internal::Extent extent, int change);
  void Evict();

  Pieces by_end_;  // Disjoint.
  std::atomic<size_t> count_ = 0;
  std::atomic<size_t> others_ = 0;  // Pieces that are no marks.
  // How many pieces touch each block of memory, folded.
  std::array<std::atomic<uint16_t>, 16384> blocks_{};
};

}  // namespace opscope::judge
