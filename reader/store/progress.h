// Tells whoever listens how far long work has come.
#pragma once

#include <cstdint>
#include <string_view>

namespace opscope::reader {

class Progress {
 public:
  // Called often, on the working thread. `share` runs from 0 to 1, and is 1 only at the end.
  // It may throw, except at the end, to abandon the work.
  using Listener = void (*)(std::string_view work, double share);

  // For work on this thread; null for none. Returns the previous one.
  static Listener Listen(Listener listener);

  // `work` is a literal.
  Progress(std::string_view work, uint64_t total) : work_(work), total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Cheap enough for every record.
  void Reach(uint64_t done) {
    if (++calls_ % kCallsPerReport == 0) Report(done);
  }

 private:
  static constexpr uint64_t kCallsPerReport = 1024;

  void Report(uint64_t done) const;

  std::string_view work_;
  uint64_t total_;
  uint64_t calls_ = 0;
};

}  // namespace opscope::reader
