// What the engine's entry points share. They see to it that nothing of ours shows in the host: no
// errno, no floating-point flag and no exception.
#pragma once

#include <cerrno>

#include "opscope/source/control.h"
#include "runtime/core/base/per_thread.h"
#include "runtime/core/tensor/summary.h"
#include "runtime/engine/sessions.h"
#include "runtime/engine/shielded.h"
#include "runtime/engine/thread_recorder.h"
#include "runtime/traceback/tracebacks.h"

namespace opscope::engine {

internal::Recorder& TheRecorder();
internal::Memory& TheMemory();
internal::DeviceQueue& TheDeviceQueue();
internal::Calls& TheCalls();

template <typename Work>
void WithSession(const Work& work) noexcept {
  Shielded(false, [&] {
    if (const std::shared_ptr<Session> session = CurrentSession()) work(*session);
    return true;
  });
}

// Runs `work` as the thread's only call into the engine.
template <typename Result, typename Work>
__attribute__((always_inline)) inline Result OnThread(Result on_failure, const Work& work) {
  int& error = errno;
  const int saved_errno = error;
  Result result = on_failure;
  ThreadRecorder* thread = base::PerThread<ThreadRecorder>::Get();
  if (thread != nullptr && !thread->busy) {
    thread->busy = true;
    try {
      result = work(*thread);
    } catch (const BreakpointError&) {
      thread->busy = false;
      error = saved_errno;
      throw;
    } catch (const std::exception&) {
      if (thread->epoch() != 0) thread->session().CountDropped();
    }
    thread->busy = false;
  }
  error = saved_errno;
  return result;
}

// This thread's session, for what takes no lock and cannot fail. Null if it has none just now.
inline Session* SessionAtHand() {
  const ThreadRecorder* thread = base::PerThread<ThreadRecorder>::Peek();
  const bool attached = thread != nullptr && !thread->busy &&
                        thread->epoch() == g_epoch.load(std::memory_order_relaxed);
  return attached ? &thread->session() : nullptr;
}

inline bool Attached(ThreadRecorder& thread) {
  if (__builtin_expect(thread.epoch() == g_epoch.load(std::memory_order_relaxed), 1)) return true;
  return Shielded(false, [&] {
    thread.Detach();
    std::shared_ptr<Session> session = OpenSession();
    if (session == nullptr) return false;
    traceback::PrepareThread();
    thread.Attach(std::move(session));
    return true;
  });
}

inline bool IsIdle() {
  return g_idle_epoch.load(std::memory_order_relaxed) == g_epoch.load(std::memory_order_relaxed);
}

inline bool IsWanted(const Session& session, const internal::Name& type) {
  if (session.config().ops_pattern == nullptr) return true;
  uint32_t verdict = type.wanted_in.load(std::memory_order_relaxed);
  if (verdict / 2 != session.epoch()) {
    verdict = session.epoch() * 2 + Shielded(1, [&] { return session.config().Wants(type.text); });
    type.wanted_in.store(verdict, std::memory_order_relaxed);
  }
  return verdict % 2 == 1;
}

// After a failure an op is only counted, which costs the host next to nothing.
inline bool Accepts(ThreadRecorder& thread, const internal::Name& type) {
  if (!Attached(thread) || !IsWanted(thread.session(), type)) return false;
  if (!thread.session().failed()) return true;
  thread.session().CountDropped();
  return false;
}

inline internal::Summary SummaryOf(const internal::View& view) {
  return view.data != nullptr && view.dtype != DType::kUnknown ? tensor::Summarise(view)
                                                               : internal::Summary();
}

}  // namespace opscope::engine
