#pragma once

#include <pthread.h>

#include <mutex>

namespace opscope::pytorch {

// One mutex for each Tag. It is held across fork(), so a child finds what it guards intact.
// Its holder must never wait for the GIL, which the forking thread has.
template <typename Tag>
std::mutex& ForkSafeMutex() {
  static std::mutex mutex;
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

}  // namespace opscope::pytorch
