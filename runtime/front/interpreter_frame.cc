#include <atomic>
#include <filesystem>
#include <functional>

#include "opscope/internal/script.h"
#include "opscope/interpreter.h"

namespace opscope {
namespace {

constinit thread_local InterpreterFrame* t_innermost = nullptr;

}  // namespace

namespace internal {

class HostInterpreter final : public Interpreter {
 public:
  size_t Walk(ScriptFrame* frames, size_t capacity) noexcept override {
    size_t count = 0;
    for (InterpreterFrame* frame = t_innermost; frame != nullptr && count < capacity;
         frame = frame->outer_) {
      // By content, because the host may reuse the texts' memory for another script.
      if (frame->identity_ == 0) {
        const std::hash<std::string_view> hash;
        frame->identity_ = hash(frame->function_) * 0x9E3779B97F4A7C15 + hash(frame->file_);
      }
      frames[count++] = {reinterpret_cast<uintptr_t>(frame), frame->identity_,
                         static_cast<uint64_t>(frame->line_)};
    }
    return count;
  }

  ScriptLocation Describe(const ScriptFrame& walked) override {
    const auto& frame = *reinterpret_cast<const InterpreterFrame*>(walked.anchor);
    // A relative path must still lead to the file when the stack is shown.
    std::error_code error;
    const std::filesystem::path path = std::filesystem::canonical(frame.file_, error);
    const bool resolved = !error && !frame.file_.starts_with('/');
    return {.language = "script",
            .file = resolved ? path.string() : std::string(frame.file_),
            .function = std::string(frame.function_),
            .line = static_cast<int32_t>(walked.position)};
  }
};

}  // namespace internal

InterpreterFrame::InterpreterFrame(std::string_view function, std::string_view file,
                                   int line) noexcept
    : function_(function), file_(file), line_(line), outer_(t_innermost), innermost_(&t_innermost) {
  static constinit internal::HostInterpreter interpreter;
  static constinit std::atomic<bool> registered = false;
  if (!registered.load(std::memory_order_acquire)) {
    internal::RegisterInterpreter(&interpreter);
    registered.store(true, std::memory_order_release);
  }
  std::atomic_signal_fence(std::memory_order_release);
  *innermost_ = this;
}

InterpreterFrame::~InterpreterFrame() {
  // Fibers and coroutines end their frames out of order.
  InterpreterFrame** link = innermost_;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
}

}  // namespace opscope
