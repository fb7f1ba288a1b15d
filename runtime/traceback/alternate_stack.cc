#include "runtime/traceback/alternate_stack.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <new>

#include "runtime/traceback/imports.h"

namespace opscope::traceback {
namespace {

// The host's handlers may run here too. Pages cost memory only once they are used.
constexpr size_t kStackBytes = size_t{256} << 10;

void Release(void* memory) {
  stack_t current{};
  sigaltstack(nullptr, &current);
  const stack_t none = {.ss_flags = SS_DISABLE};
  if (current.ss_sp != memory || sigaltstack(&none, nullptr) == 0) munmap(memory, kStackBytes);
}

struct ThreadStart {
  void* (*function)(void*);
  void* argument;
};

void* StartThread(void* data) {
  const ThreadStart start = *static_cast<ThreadStart*>(data);
  delete static_cast<ThreadStart*>(data);
  GiveAlternateStack();
  return start.function(start.argument);
}

int CreateThread(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                 void* argument) {
  auto* start = new (std::nothrow) ThreadStart{function, argument};
  if (start == nullptr) return pthread_create(thread, attributes, function, argument);
  const int error = pthread_create(thread, attributes, StartThread, start);
  if (error != 0) delete start;
  return error;
}

}  // namespace

void GiveAlternateStack() {
  static pthread_key_t key;
  static const bool have_key = pthread_key_create(&key, Release) == 0;
  stack_t current{};
  if (!have_key || pthread_getspecific(key) != nullptr || sigaltstack(nullptr, &current) != 0 ||
      (current.ss_flags & SS_DISABLE) == 0) {
    return;
  }
  void* memory = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return;
  mprotect(memory, sysconf(_SC_PAGESIZE), PROT_NONE);
  const stack_t ours = {.ss_sp = memory, .ss_size = kStackBytes};
  if (sigaltstack(&ours, nullptr) != 0 || pthread_setspecific(key, memory) != 0) Release(memory);
}

void GiveNewThreadsAlternateStacks() {
  RedirectImportsAt(nullptr, std::array{Redirect("pthread_create", CreateThread)});
}

}  // namespace opscope::traceback
