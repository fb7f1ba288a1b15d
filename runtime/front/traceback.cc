// <opscope/traceback.h>, forwarded to the engine.
#include "opscope/traceback.h"

#include <ostream>
#include <utility>

#include "opscope/internal/engine.h"
#include "opscope/internal/tracebacks.h"
#include "runtime/frames/frame.h"

namespace opscope {
namespace {

internal::Tracebacks* LoadTracebacks() {
  const internal::Engine* engine = internal::LoadEngine();
  return engine != nullptr ? engine->tracebacks : nullptr;
}

// Whoever sets rules or options wants tracebacks, with or without a variable.
internal::Tracebacks* WatchingTracebacks() {
  internal::Tracebacks* tracebacks = LoadTracebacks();
  if (tracebacks != nullptr) tracebacks->WatchThrows();
  return tracebacks;
}

}  // namespace

namespace internal {

struct TracebackData {
  std::vector<frames::Error> chain;

  static Traceback Wrap(std::vector<frames::Error> chain) {
    Traceback traceback;
    if (chain.empty()) return traceback;
    for (const frames::Frame& frame : chain.front().frames) {
      traceback.frames_.push_back(
          {frame.function, frame.file, frame.line, frame.language, frame.module, frame.offset});
    }
    traceback.data_ = std::make_shared<TracebackData>(TracebackData{std::move(chain)});
    return traceback;
  }
};

Traceback MakeTraceback(std::vector<frames::Error> chain) {
  return TracebackData::Wrap(std::move(chain));
}

}  // namespace internal

void SetDebugOptions(const DebugOptions& options) noexcept {
  if (internal::Tracebacks* tracebacks = WatchingTracebacks()) {
    tracebacks->SetProcessOption(options.interpreter_traceback);
  }
}

ScopedDebugOptions::ScopedDebugOptions(const DebugOptions& options) noexcept {
  if (internal::Tracebacks* tracebacks = WatchingTracebacks()) {
    outer_ = tracebacks->SetThreadOption(options.interpreter_traceback);
  }
}

ScopedDebugOptions::~ScopedDebugOptions() {
  if (internal::Tracebacks* tracebacks = LoadTracebacks()) tracebacks->SetThreadOption(outer_);
}

void HideFrames(std::string_view pattern) noexcept {
  if (internal::Tracebacks* tracebacks = WatchingTracebacks()) tracebacks->AddRule(pattern, false);
}

void KeepFrames(std::string_view pattern) noexcept {
  if (internal::Tracebacks* tracebacks = WatchingTracebacks()) tracebacks->AddRule(pattern, true);
}

std::string Traceback::ToString() const {
  return data_ != nullptr ? LoadTracebacks()->RenderErrors(data_->chain) : std::string();
}

std::ostream& operator<<(std::ostream& out, const Traceback& traceback) {
  return out << traceback.ToString();
}

Traceback CurrentTraceback() noexcept {
  internal::Tracebacks* tracebacks = LoadTracebacks();
  if (tracebacks == nullptr) return {};
  try {
    return internal::MakeTraceback({{.frames = tracebacks->Resolve(tracebacks->CurrentStack())}});
  } catch (const std::bad_alloc&) {
    return {};
  }
}

Traceback TracebackOf(const std::exception_ptr& exception) noexcept {
  internal::Tracebacks* tracebacks = LoadTracebacks();
  if (tracebacks == nullptr) return {};
  try {
    return internal::MakeTraceback(tracebacks->Describe(exception));
  } catch (const std::bad_alloc&) {
    return {};
  }
}

}  // namespace opscope
