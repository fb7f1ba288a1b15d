#include "reader/store/progress.h"

#include <utility>

namespace opscope::reader {
namespace {

thread_local Progress::Listener current_listener = nullptr;

}  // namespace

Progress::Listener Progress::Listen(Listener listener) {
  return std::exchange(current_listener, listener);
}

Progress::~Progress() {
  if (current_listener != nullptr && calls_ >= kCallsPerReport) current_listener(work_, 1);
}

void Progress::Report(uint64_t done) const {
  if (current_listener == nullptr || done >= total_) return;
  current_listener(work_, static_cast<double>(done) / static_cast<double>(total_));
}

}  // namespace opscope::reader
