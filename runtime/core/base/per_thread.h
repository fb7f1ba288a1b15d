#pragma once

#include <pthread.h>

#include <new>
#include <utility>

namespace opscope::base {

// One T for each thread, made on first use. Unlike a thread_local object, it can still be had in
// the destructors of the host's own thread-local and static objects.
template <typename T>
class PerThread {
 public:
  // Null if memory ran out.
  static T* Get() noexcept { return __builtin_expect(t_value != nullptr, 1) ? t_value : Make(); }
  static T* Peek() noexcept { return t_value; }  // Null before the first Get().

 private:
  __attribute__((noinline)) static T* Make() noexcept {
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      pthread_key_create(&made, [](void*) { delete std::exchange(t_value, nullptr); });
      return made;
    }();
    // The allocator may be the host's, and may record or throw.
    if (std::exchange(t_making, true)) return nullptr;
    try {
      t_value = new T;
      pthread_setspecific(key, t_value);
    } catch (const std::bad_alloc&) {
      t_value = nullptr;
    }
    t_making = false;
    return t_value;
  }

  static inline constinit thread_local T* t_value = nullptr;
  static inline constinit thread_local bool t_making = false;
};

}  // namespace opscope::base
