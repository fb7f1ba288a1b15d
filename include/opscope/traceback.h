// Tracebacks that show the user's code. Every function may be called from any thread, but not
// from a signal handler.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opscope/internal/view.h"

namespace opscope {
namespace internal {
struct TracebackData;
}

struct DebugOptions {
  bool interpreter_traceback = false;  // Show internal frames too, as OPSCOPE_TRACEBACK=full does.
};

// For all threads, in the place of OPSCOPE_TRACEBACK.
OPSCOPE_EXPORT void SetDebugOptions(const DebugOptions& options) noexcept;

// For this thread until the end of the scope, in the place of SetDebugOptions().
class OPSCOPE_EXPORT ScopedDebugOptions {
 public:
  explicit ScopedDebugOptions(const DebugOptions& options) noexcept;
  ScopedDebugOptions(const ScopedDebugOptions&) = delete;
  ScopedDebugOptions& operator=(const ScopedDebugOptions&) = delete;
  ~ScopedDebugOptions();

 private:
  std::optional<bool> outer_;
};

// Marks code as internal: a namespace, class or function ("fw::detail"), a library ("libfw.so"),
// a script's module ("fw.core"), or a source file or folder ("/src/fw").
OPSCOPE_EXPORT void HideFrames(std::string_view pattern) noexcept;

// Marks code as the user's, whatever else would hide it.
OPSCOPE_EXPORT void KeepFrames(std::string_view pattern) noexcept;

// A list of native and script frames, outermost first. It holds internal frames too; they are
// left out when it is printed, by the rules and options in force then.
class OPSCOPE_EXPORT Traceback {
 public:
  struct Frame {
    std::string function;  // Qualified, without parameters. Empty if there is no symbol.
    std::string file;      // Empty, and `line` 0, without debug information.
    int line = 0;
    std::string language;  // Empty for native code.
    std::string module;    // A script's module, or the path of the executable or library.
    uint64_t offset = 0;   // In that executable or library.
  };

  bool empty() const noexcept { return frames_.empty(); }
  size_t size() const noexcept { return frames_.size(); }
  const Frame& operator[](size_t index) const noexcept { return frames_[index]; }
  const Frame& back() const noexcept { return frames_.back(); }
  std::vector<Frame>::const_iterator begin() const noexcept { return frames_.begin(); }
  std::vector<Frame>::const_iterator end() const noexcept { return frames_.end(); }

  // With source lines and a last line end. An exception's also has its type, its message and the
  // exceptions nested in it.
  std::string ToString() const;

 private:
  friend struct internal::TracebackData;

  std::vector<Frame> frames_;
  std::shared_ptr<const internal::TracebackData> data_;
};

OPSCOPE_EXPORT std::ostream& operator<<(std::ostream& out, const Traceback& traceback);

// The caller's stack. This needs no variable to be set.
OPSCOPE_EXPORT Traceback CurrentTraceback() noexcept;

// The stack from which `exception` was first thrown. Empty if it was made without a throw, or
// before throws were watched: from the start with OPSCOPE_TRACEBACK or OPSCOPE_DIR, and otherwise
// from Start() or the first setting of an option or a rule above.
OPSCOPE_EXPORT Traceback TracebackOf(const std::exception_ptr& exception) noexcept;

}  // namespace opscope
