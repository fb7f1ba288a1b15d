#include "interp_hooks/cpython/interpreter.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <string_view>
#include <thread>

#include "interp_hooks/cpython/code_registry.h"
#include "interp_hooks/cpython/frames.h"
#include "interp_hooks/cpython/location.h"
#include "interp_hooks/cpython/object.h"
#include "interp_hooks/cpython/sources.h"
#include "opscope/source/engine.h"
#include "opscope/source/script.h"

namespace opscope::cpython {
namespace {

// Python frees the frames of daemon threads at exit, while those threads may still be recording.
// So a reader announces itself, and the exiting thread shuts the others out and waits for them.
struct alignas(64) ReaderCount {
  std::atomic<int> count = 0;
};
constinit std::array<ReaderCount, 61> g_readers;
constinit std::atomic<PyThreadState*> g_exiting_thread = nullptr;

// `may_wait` says whether the thread may attach itself, where frames cannot be read otherwise.
template <typename Visit>
void ReadOwnFrames(bool may_wait, Visit visit) {
  PyThreadState* thread = Py_IsInitialized() != 0 ? PyGILState_GetThisThreadState() : nullptr;
  if (thread == nullptr) return;
  if (kKnowsFrames && thread == AttachedThread())
    return ForEachFrame(thread, visit);  // So nobody is exiting.
  struct Reading {
    explicit Reading(std::atomic<int>& readers) : count(readers) { ++count; }
    ~Reading() { count.fetch_sub(1, std::memory_order_release); }
    std::atomic<int>& count;
  } const reading(g_readers[reinterpret_cast<uintptr_t>(thread) % g_readers.size()].count);
  const PyThreadState* exiting = g_exiting_thread;
  if (exiting != nullptr && exiting != thread) return;
  if (kKnowsFrames || HoldsGil()) return ForEachFrame(thread, visit);
  if (!may_wait) return;
  struct Attachment {
    PyGILState_STATE state = PyGILState_Ensure();
    ~Attachment() { PyGILState_Release(state); }
  } const attachment;
  ForEachFrame(thread, visit);
}

PyObject* ShutOutOtherThreads(PyObject* /*self*/, PyObject* /*unused*/) {
  PyThreadState* const thread = PyEval_SaveThread();  // A reader may be waiting to attach.
  g_exiting_thread = thread;
  // Bounded, because a forked child may have inherited a count without its thread.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  for (const ReaderCount& readers : g_readers) {
    while (readers.count != 0 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    }
  }
  PyEval_RestoreThread(thread);
  Py_RETURN_NONE;
}

uint64_t PositionOf(const RunningFrame& frame) {
  const uint64_t generation = GenerationOf(frame.code).load(std::memory_order_relaxed);
  return generation << 32 | static_cast<uint32_t>(frame.offset);
}

constinit uintptr_t g_loop = 0;

class CPython final : public internal::Interpreter {
 public:
  size_t Walk(internal::ScriptFrame* frames, size_t capacity, bool may_wait) noexcept override {
    size_t count = 0;
    ReadOwnFrames(may_wait, [&](const RunningFrame& frame) {
      if (count == capacity) return false;
      frames[count++] = {frame.anchor, reinterpret_cast<uintptr_t>(frame.code), PositionOf(frame)};
      return true;
    });
    return count;
  }

  internal::ScriptLocation Describe(const internal::ScriptFrame& wanted) override {
    internal::ScriptLocation location{.language = "python"};
    ReadOwnFrames(/*may_wait=*/true, [&](RunningFrame frame) {
      if (reinterpret_cast<uintptr_t>(frame.code) != wanted.code ||
          frame.offset != static_cast<int>(wanted.position)) {
        return true;
      }
      const bool holds_gil = HoldsGil();
      if (!holds_gil) frame.globals = nullptr;
      WatchCode(frame.code);
      location = Locate(frame);
      location.source = SourceOf(frame.code, holds_gil);
      return false;
    });
    return location;
  }

  // The public API does not tell which loop runs a frame, so all take the innermost loop's place.
  void Anchor(const internal::NativeFrame* native, size_t native_count,
              internal::ScriptFrame* frames, size_t count) override {
    const internal::NativeFrame* loop =
        std::find_if(native, native + native_count,
                     [](const auto& frame) { return frame.function_start == g_loop; });
    if (kKnowsFrames || loop == native + native_count) return;
    for (size_t i = 0; i < count; ++i) frames[i].anchor = loop->stack_low;
  }
};

constinit CPython g_cpython;

__attribute__((constructor)) void Register() {
  if (!kKnowsFrames)
    g_loop = reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, "_PyEval_EvalFrameDefault"));
  if (IsBuiltForThisPython()) internal::RegisterInterpreter(&g_cpython);
}

}  // namespace

size_t FirstArguments(const PyObject* code, PyObject** arguments, size_t capacity) {
  size_t count = 0;
  ReadOwnFrames(/*may_wait=*/true, [&](const RunningFrame& frame) {
    if (count == capacity) return false;
    if (code != nullptr ? AsObject(frame.code) == code : frame.code->co_argcount > 0) {
      arguments[count++] = LocalAt(frame, 0);
    }
    return true;
  });
  return count;
}

void SetEmbedded() { g_cpython.embedded = true; }

bool IsEmbedded() { return g_cpython.embedded; }

bool IsBuiltForThisPython() {
  return std::string_view(Py_GetVersion()).starts_with("3." Py_STRINGIFY(PY_MINOR_VERSION) ".");
}

void Attach() {
  if (!IsFirstTime("opscope.attached")) return;
  g_exiting_thread = nullptr;
  static PyMethodDef method = {"opscope_exit", ShutOutOtherThreads, METH_NOARGS, nullptr};
  const Ref atexit(PyImport_ImportModule("atexit"));
  const Ref function(atexit ? PyCFunction_New(&method, nullptr) : nullptr);
  if (function) Py_XDECREF(PyObject_CallMethod(atexit.get(), "register", "O", function.get()));
  PyErr_Clear();
}

void WarnIfUnsupported() {
  static constinit std::atomic<bool> warned = false;
  if (IsBuiltForThisPython() || warned.exchange(true)) return;
  const std::string_view version = Py_GetVersion();
  internal::Warn(
      "stacks have no Python frames and script errors are not filtered: the program runs Python " +
      std::string(version.substr(0, version.find(' '))) +
      ", but opscope was built for " PY_VERSION);
}

}  // namespace opscope::cpython
