// Op types, labels and regions, interned for the life of the process.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"

namespace opscope::internal {

struct Name {
  uint32_t id;
  std::string text;
  mutable std::atomic<uint32_t> defined_in = 0;  // The latest recording whose journal has it.
  mutable std::atomic<uint32_t> wanted_in = 0;   // A recording's epoch, doubled, plus 1 if wanted.
  mutable std::atomic<uint32_t> bad_sites = 0;   // See Watch.
};

struct RegionPath {
  uint32_t id;
  const RegionPath* parent;
  const Name* name;
  mutable std::atomic<uint32_t> defined_in = 0;
};

}  // namespace opscope::internal

namespace opscope::engine {

// A program that makes names up as it goes must not fill memory and disk. Past these limits, names
// are cut short or become OverflowName(), and regions count as their parent.
inline constexpr size_t kMaxNameBytes = 1024;
inline constexpr size_t kMaxNames = size_t{1} << 16;
inline constexpr size_t kMaxRegionPaths = size_t{1} << 16;

// Each has kMaxNames of its own, so that made-up regions and labels leave ops their types.
enum class NameKind : uint8_t { kOfOp, kRegion, kLabel };

const internal::Name* OverflowName();

// One thread's view of the tables, which takes no lock for what the thread has seen before.
class NameCache {
 public:
  const internal::Name* Intern(std::string_view text, NameKind kind = NameKind::kOfOp) {
    // Most names are literals, so their address finds them.
    const auto address = reinterpret_cast<uintptr_t>(text.data());
    const internal::Name*& guess = by_address_[(address * 0x9E3779B97F4A7C15) >> (64 - kGuessBits)];
    if (guess == nullptr || !SameText(guess->text, text)) guess = Find(text, kind);
    return guess;
  }

  // Null past the limit.
  const internal::RegionPath* Child(const internal::RegionPath* parent, const internal::Name* name);

 private:
  static constexpr int kGuessBits = 12;

  // Names are short, and two loads from each beat a call to memcmp().
  static bool SameText(std::string_view a, std::string_view b) {
    const size_t size = a.size();
    if (size != b.size()) return false;
    const auto same_ends = [&](size_t bytes) {
      return std::memcmp(a.data(), b.data(), bytes) == 0 &&
             std::memcmp(a.data() + size - bytes, b.data() + size - bytes, bytes) == 0;
    };
    if (size >= 4 && size <= 8) return same_ends(4);
    return size > 8 && size <= 16 ? same_ends(8) : a == b;
  }

  const internal::Name* Find(std::string_view whole, NameKind kind);

  std::array<const internal::Name*, size_t{1} << kGuessBits> by_address_{};
  absl::flat_hash_map<absl::string_view, const internal::Name*> by_text_;
  absl::flat_hash_map<uint64_t, const internal::RegionPath*> paths_;
};

}  // namespace opscope::engine
