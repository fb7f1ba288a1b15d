// A list of bits that can also say how many are set before a place, and where the nth set one is.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace opscope::reader {

// Takes a quarter of a byte for each bit, and nothing while all are 0.
class BitList {
 public:
  void Append(bool bit) {
    const size_t place = size_++;
    if (!bit && ones_ == 0) return;
    if (place / kBlockBits >= blocks_.size()) blocks_.resize(place / kBlockBits + 1, {0, ones_});
    blocks_.back().bits |= uint64_t{bit} << (place % kBlockBits);
    ones_ += bit ? 1 : 0;
  }

  size_t size() const { return size_; }
  size_t ones() const { return ones_; }

  bool operator[](size_t place) const {
    return ones_ != 0 && (blocks_[place / kBlockBits].bits >> (place % kBlockBits) & 1) != 0;
  }

  size_t OnesBefore(size_t place) const {
    if (ones_ == 0) return 0;
    const Block& block = blocks_[place / kBlockBits];
    return block.ones_before +
           std::popcount(block.bits & ((uint64_t{1} << place % kBlockBits) - 1));
  }

  // `nth` counts from 0, and is less than ones().
  size_t PlaceOfOne(size_t nth) const {
    const auto block = std::ranges::upper_bound(blocks_, nth, {}, &Block::ones_before) - 1;
    uint64_t bits = block->bits;
    for (size_t skip = nth - block->ones_before; skip > 0; --skip) bits &= bits - 1;
    return (block - blocks_.begin()) * kBlockBits + std::countr_zero(bits);
  }

 private:
  static constexpr size_t kBlockBits = 64;

  struct Block {
    uint64_t bits;
    size_t ones_before;
  };

  std::vector<Block> blocks_;
  size_t size_ = 0;
  size_t ones_ = 0;
};

}  // namespace opscope::reader
