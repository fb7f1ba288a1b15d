#include "interp_hooks/cpython/code_registry.h"

#include <pthread.h>

#include <mutex>
#include <unordered_map>

namespace opscope::cpython {

constinit std::array<std::atomic<uint32_t>, 4093> g_generations{};

namespace {

// Held only around the map, so it never waits for another lock.
constinit std::mutex g_mutex;
std::unordered_map<const void*, uint32_t>* g_marks = nullptr;  // Leaked: code is freed at exit.
constinit std::atomic<destructor> g_deallocate = nullptr;

void Deallocate(PyObject* code) {
  {
    const std::lock_guard lock(g_mutex);
    if (g_marks->erase(code) != 0) ++GenerationOf(code);
  }
  g_deallocate.load()(code);
}

uint32_t& Watched(PyCodeObject* code) {
  if (g_marks == nullptr) {
    g_marks = new std::unordered_map<const void*, uint32_t>;
    g_deallocate = PyCode_Type.tp_dealloc;
    std::atomic_ref(PyCode_Type.tp_dealloc).store(Deallocate);
  }
  return (*g_marks)[code];
}

__attribute__((constructor)) void GuardAgainstFork() {
  const auto unlock = [] { g_mutex.unlock(); };
  pthread_atfork([] { g_mutex.lock(); }, unlock, unlock);
}

}  // namespace

uint32_t WatchCode(PyCodeObject* code) {
  const std::lock_guard lock(g_mutex);
  return Watched(code);
}

uint32_t MarksOf(PyCodeObject* code) {
  const std::lock_guard lock(g_mutex);
  if (g_marks == nullptr) return 0;
  const auto found = g_marks->find(code);
  return found != g_marks->end() ? found->second : 0;
}

void MarkCode(PyCodeObject* code, uint32_t mark) {
  const std::lock_guard lock(g_mutex);
  Watched(code) |= mark;
  ++GenerationOf(code);
}

}  // namespace opscope::cpython
