#pragma once

#include <pthread.h>

#include <cerrno>
#include <cfenv>
#include <exception>
#include <utility>

namespace opscope::engine {

// For rare work that calls into libraries, which may do anything.
template <typename Result, typename Work>
__attribute__((noinline)) Result Shielded(Result on_failure, const Work& work) noexcept {
  const int saved_errno = errno;
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  fenv_t environment;
  feholdexcept(&environment);
  Result result = std::move(on_failure);
  try {
    result = work();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): `on_failure` says so.
  }
  fesetenv(&environment);
  pthread_setcancelstate(cancel_state, nullptr);
  errno = saved_errno;
  return result;
}

}  // namespace opscope::engine
