#include "runtime/judge/taint_map.h"

#include <algorithm>
#include <tuple>

namespace opscope::judge {
namespace {

using internal::Extent;

constexpr int kBlockBits = 14;
// Memory that is freed without our knowing stays in the map, so the map needs a bound.
constexpr size_t kMaxPieces = 8192;

struct Blocks {
  uintptr_t first;
  uintptr_t count;
};

Blocks BlocksOf(Extent extent, size_t limit) {
  if (extent.begin >= extent.end) return {0, 0};
  const uintptr_t first = extent.begin >> kBlockBits;
  return {first, std::min(((extent.end - 1) >> kBlockBits) - first + 1, limit)};
}

}  // namespace

bool TaintMap::MayOverlap(Extent extent) const {
  const auto [first, count] = BlocksOf(extent, blocks_.size());
  for (uintptr_t block = first; block < first + count; ++block) {
    if (blocks_[block % blocks_.size()].load(std::memory_order_relaxed) != 0) return true;
  }
  return false;
}

void TaintMap::Count(Extent extent, int change) {
  const auto [first, count] = BlocksOf(extent, blocks_.size());
  for (uintptr_t block = first; block < first + count; ++block) {
    std::atomic<uint16_t>& pieces = blocks_[block % blocks_.size()];
    pieces.store(pieces.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
  }
  count_.store(count_.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
}

void TaintMap::Insert(Extent extent, TaintPtr taint) {
  if (extent.begin >= extent.end) return;
  if (!IsMark(*taint)) ++others_;
  by_end_.emplace(extent.end, Piece{extent.begin, std::move(taint)});
  Count(extent, 1);
}

TaintMap::Pieces::iterator TaintMap::Remove(Pieces::iterator piece) {
  Count({piece->second.begin, piece->first}, -1);
  if (!IsMark(*piece->second.taint)) --others_;
  return by_end_.erase(piece);
}

void TaintMap::Erase(Extent extent) {
  if (extent.begin >= extent.end) return;
  auto next = by_end_.upper_bound(extent.begin);
  while (next != by_end_.end() && next->second.begin < extent.end) {
    const auto [end, piece] = *next;
    // The remains are counted first, so that a lock-free look never finds their blocks clear.
    Count({piece.begin, end}, 1);
    ++others_;
    next = Remove(next);
    Insert({piece.begin, extent.begin}, piece.taint);
    Insert({extent.end, end}, piece.taint);
    --others_;
    Count({piece.begin, end}, -1);
  }
  if (by_end_.size() > kMaxPieces) Evict();
}

void TaintMap::Assign(Extent extent, TaintPtr taint) {
  Erase(extent);
  Insert(extent, std::move(taint));
}

// Drops the less suspect half: absorbed values before others, literals before computed ones, and
// old ones before new.
void TaintMap::Evict() {
  std::vector<Pieces::iterator> pieces;
  for (auto piece = by_end_.begin(); piece != by_end_.end(); ++piece) pieces.push_back(piece);
  const auto middle = pieces.begin() + std::ssize(pieces) / 2;
  std::ranges::nth_element(pieces, middle, {}, [](Pieces::iterator piece) {
    const Taint& taint = *piece->second.taint;
    return std::tuple(!taint.absorbed, taint.origin->birth != Birth::kLiteral, taint.serial);
  });
  std::for_each(pieces.begin(), middle, [&](Pieces::iterator piece) { Remove(piece); });
}

}  // namespace opscope::judge
