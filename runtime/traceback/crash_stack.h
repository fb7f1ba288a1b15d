// The stack of a crashed thread, and what the copy of the process makes of it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace opscope::traceback {

// Keeps both ends of a stack of any depth. Async-signal-safe.
class CrashStack {
 public:
  static constexpr size_t kInner = 512;
  static constexpr size_t kOuter = 128;

  struct Entry {
    uintptr_t pc;
    uintptr_t stack_low;
  };

  // Innermost first.
  void Add(uintptr_t pc, uintptr_t stack_low) {
    entries_[IndexOf(count_)] = {pc, stack_low};
    ++count_;
  }

  size_t count() const { return count_; }
  size_t kept() const { return std::min(count_, entries_.size()); }
  size_t left_out() const { return count_ - kept(); }  // Between Kept(kInner - 1) and the next.
  Entry Kept(size_t i) const { return entries_[IndexOf(i < kInner ? i : i + left_out())]; }

 private:
  static size_t IndexOf(size_t depth) {
    return depth < kInner ? depth : kInner + (depth - kInner) % kOuter;
  }

  std::array<Entry, kInner + kOuter> entries_;
  size_t count_ = 0;
};

struct CrashReport {
  int signal = 0;
  std::string_view name;
  std::string_view cause;
  bool with_scripts = true;
  bool printed = false;
};

// Prints the stack and puts it into the recording. Only for the copy, after LeaveWreckBehind().
void WriteCrashReport(const CrashStack& stack, CrashReport& report);

}  // namespace opscope::traceback
