#include "runtime/stack/capture.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/core/base/per_thread.h"
#include "runtime/stack/merge.h"
#include "runtime/stack/native_cache.h"

namespace opscope::stack {
namespace {

using internal::ScriptFrame;
using internal::StackKind;

constexpr size_t kMaxScriptFrames = 1024;
constexpr size_t kMaxKeyBytesPerThread = size_t{8} << 20;

class ThreadStacks {
 public:
  bool busy = false;
  const internal::Stack* latest = nullptr;
  uint64_t captures = 0;

  const internal::Stack* Capture(StackKind kind, const void* base) {
    const size_t script_count = WalkScripts(kind == StackKind::kScriptOnly);
    if (script_count > 0 && kind == StackKind::kScriptOnly &&
        !scripts_[0].interpreter->embedded.load(std::memory_order_relaxed)) {
      return WithScripts(nullptr, script_count);
    }
    KnownStack& known = native_.Find(base);
    if (script_count > 0) return WithScripts(&known, script_count);
    if (known.interned == nullptr) known.interned = Merge(&known.stack, {});
    return known.interned;
  }

  uint64_t Positions() const {
    uint64_t hash = 0;
    for (size_t i = 1; i < key_size_; ++i) hash = hash * 31 + key_[i].position;
    return hash;
  }

 private:
  size_t WalkScripts(bool may_wait) {
    size_t count = 0;
    key_size_ = 1;
    for (size_t i = 0; internal::Interpreter* interpreter = internal::InterpreterAt(i); ++i) {
      if (key_size_ + 1 >= key_.size()) break;
      const std::span<ScriptFrame> room = std::span(key_).subspan(key_size_ + 1);
      const size_t walked = interpreter->Walk(room.data(), room.size(), may_wait);
      if (walked == 0) continue;
      key_[key_size_] = {.anchor = 0, .code = i, .position = walked};
      key_size_ += 1 + walked;
      scripts_[count++] = {interpreter, room.first(walked), walked == room.size()};
    }
    return count;
  }

  __attribute__((noinline)) const internal::Stack* WithScripts(const KnownStack* known,
                                                               size_t script_count) {
    const NativeStack* native = known != nullptr ? &known->stack : nullptr;
    const std::span<const ScriptStack> scripts(scripts_.data(), script_count);
    if (known != nullptr && known->serial == 0) return Merge(native, scripts);
    key_[0] = {.anchor = 0, .code = 0, .position = known != nullptr ? known->serial : 0};
    // Word by word: wider loads of what has just been stored would stall.
    const std::span<const ScriptFrame> key(key_.data(), key_size_);
    const auto same = [](const ScriptFrame& a, const ScriptFrame& b) {
      return a.position == b.position && a.code == b.code && a.anchor == b.anchor;
    };
    uint64_t hash = 0;
    for (const ScriptFrame& frame : key) {
      hash = (std::rotl(hash, 29) ^ frame.position ^ (frame.code << 16) ^ frame.anchor) *
             0x9E3779B97F4A7C15;
    }
    const auto found = merged_.find(hash);
    if (found != merged_.end() && std::ranges::equal(found->second.key, key, same)) {
      return found->second.stack;
    }

    if ((key_bytes_ += key.size_bytes()) > kMaxKeyBytesPerThread) {
      merged_.clear();
      key_bytes_ = key.size_bytes();
    }
    Merged merged = {{key.begin(), key.end()}};  // Merging fills in anchors.
    merged.stack = Merge(native, scripts);
    return (merged_[hash] = std::move(merged)).stack;
  }

  struct Merged {
    std::vector<ScriptFrame> key;
    const internal::Stack* stack = nullptr;
  };

  NativeCache native_;
  absl::flat_hash_map<uint64_t, Merged> merged_;  // By a hash of the key.
  size_t key_bytes_ = 0;
  std::array<ScriptStack, internal::kMaxInterpreters> scripts_;
  // An entry for the native stack, then for each interpreter a heading and its frames.
  size_t key_size_ = 0;
  std::array<ScriptFrame, kMaxScriptFrames + 2> key_;
};

}  // namespace

__attribute__((noinline)) const internal::Stack* Capture(StackKind kind) noexcept {
  const int saved_errno = errno;
  const internal::Stack* stack = nullptr;
  ThreadStacks* thread = base::PerThread<ThreadStacks>::Get();
  if (thread != nullptr && !thread->busy) {
    thread->busy = true;
    try {
      stack = thread->Capture(kind, __builtin_frame_address(0));
    } catch (const std::exception&) {
      stack = nullptr;
    }
    thread->latest = stack;
    ++thread->captures;
    thread->busy = false;
  }
  errno = saved_errno;
  return stack;
}

const internal::Stack* CaptureAside(StackKind kind) noexcept {
  // Capture() takes this back, and as a tail call leaves no frame more to unwind.
  ThreadStacks* thread = base::PerThread<ThreadStacks>::Get();
  if (thread != nullptr && !thread->busy) --thread->captures;
  return Capture(kind);
}

uint64_t CapturesSoFar() noexcept {
  const ThreadStacks* thread = base::PerThread<ThreadStacks>::Get();
  return thread != nullptr ? thread->captures : 0;
}

uint64_t PositionsIn(const internal::Stack* stack) noexcept {
  const ThreadStacks* thread = base::PerThread<ThreadStacks>::Get();
  return thread != nullptr && stack != nullptr && thread->latest == stack ? thread->Positions() : 0;
}

}  // namespace opscope::stack
