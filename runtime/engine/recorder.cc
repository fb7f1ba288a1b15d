// The entry points through which sources state their facts.
#include "opscope/source/recorder.h"

#include "runtime/core/op_traits.h"
#include "runtime/core/tensor/finite.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/shielded.h"
#include "runtime/stack/capture.h"
#include "runtime/stack/merge.h"

namespace opscope::engine {
namespace {

using namespace internal;  // NOLINT(google-build-using-namespace): this implements it.

class EngineRecorder final : public Recorder {
 public:
  const Name* Intern(std::string_view text) noexcept override {
    return OnThread<const Name*>(nullptr,
                                 [&](ThreadRecorder& thread) { return thread.names.Intern(text); });
  }

  const Stack* CaptureStack(StackKind kind) noexcept override { return stack::Capture(kind); }

  bool Wants(const Name* type) noexcept override {
    const Session* session = SessionAtHand();
    if (session != nullptr && session->config().ops_pattern == nullptr) return type != nullptr;
    return type != nullptr && OnThread(false, [&](ThreadRecorder& thread) {
             return Attached(thread) && IsWanted(thread.session(), *type);
           });
  }

  bool Summarises(DType dtype) noexcept override {
    return OnThread(false, [&](ThreadRecorder& thread) {
      return Attached(thread) && thread.session().config().Summarises(dtype);
    });
  }

  uint64_t Now() noexcept override { return IsIdle() ? 0 : base::Ticks(); }

  bool Idle() noexcept override { return IsIdle(); }

  bool IsFinite(const View& view) noexcept override { return tensor::IsFinite(view); }

  Summary Summarise(const View& view) noexcept override { return SummaryOf(view); }

  void Commit(const OpCall& given) noexcept override try {
    OnThread(false, [&](ThreadRecorder& thread) {
      if (given.type == nullptr || !Accepts(thread, *given.type)) return false;
      if (thread.watching() && thread.PassesOver(given, given.inputs, given.outputs)) return true;
      OpCall call = given;
      if (call.stack == nullptr && call.is_here)
        call.stack = stack::Capture(StackKind::kScriptOnly);
      if (thread.LinkParts(call)) call.flags |= kOpReadsPart;
      thread.Commit(call, call.inputs, call.outputs, Caller::kHook);
      return true;
    });
  } catch (const BreakpointError&) {
    std::terminate();  // With no script to raise it, it is an uncaught error.
  }

  void SetStep(int64_t step) noexcept override {
    if (const std::shared_ptr<Session> session = CurrentSession()) session->step = step;
  }

  void Note(std::string_view text) noexcept override {
    WithSession([&](Session& session) { session.Note(text); });
  }

  void Unseen(std::string_view text) noexcept override {
    WithSession([&](Session& session) { session.NoteUnseen(text); });
  }

  bool MaySave(const OpCall& call, bool at_sink) noexcept override {
    return call.type != nullptr && OnThread(false, [&](ThreadRecorder& thread) {
             return Attached(thread) && IsWanted(thread.session(), *call.type) &&
                    thread.MaySave(call, at_sink);
           });
  }

  void Keep(const View* input) noexcept override {
    OnThread(false, [&](ThreadRecorder& thread) {
      input != nullptr ? thread.kept.Keep(*input) : thread.kept.Clear();
      return true;
    });
  }

  const Stack* Extend(const Stack* call, List<ScriptLocation> inside) noexcept override {
    return Shielded(call, [&] { return stack::Extend(call, {inside.begin(), inside.end()}); });
  }
};

// None of this is an event, so it must not make a folder.
template <typename Use>
bool WithJudge(const Use& use) {
  return IsRecording() && OnThread(false, [&](ThreadRecorder& thread) {
           if (thread.epoch() == g_epoch) return use(thread.session().judge());
           const std::shared_ptr<Session> session = CurrentSession();
           return session != nullptr && use(session->judge());
         });
}

class EngineMemory final : public Memory {
 public:
  bool Tainted(Extent extent) noexcept override {
    if (Session* session = SessionAtHand(); session != nullptr && !session->judge().active())
      return false;
    return WithJudge([&](judge::Judge& judge) { return judge.Tainted(extent); });
  }

  Holding Holds(Extent extent) noexcept override {
    Holding holding = Holding::kNothing;
    WithJudge([&](judge::Judge& judge) {
      holding = judge.Holds(extent);
      return true;
    });
    return holding;
  }

  bool EverTainted() noexcept override {
    return WithJudge([](judge::Judge& judge) { return judge.has_seen_any(); });
  }

  void Allocated(Extent extent, const Stack* stack) noexcept override {
    WithJudge([&](judge::Judge& judge) {
      if (stack != nullptr) judge.Allocated({extent, stack});
      return true;
    });
  }

  void Forget(Extent extent) noexcept override {
    if (Session* session = SessionAtHand();
        session != nullptr && session->judge().TryForget(extent))
      return;
    WithJudge([&](judge::Judge& judge) {
      judge.Forget(extent);
      return true;
    });
  }

  void Alias(Extent from, Extent to) noexcept override {
    WithJudge([&](judge::Judge& judge) {
      judge.Alias(from, to);
      return true;
    });
  }

  bool Lent(Extent extent, const Stack* stack) noexcept override {
    if (stack == nullptr || (stack->traits & kOpInLibrary) == 0) return false;
    return OnThread(false, [&](ThreadRecorder& thread) {
      if (Attached(thread)) thread.Lent(extent, stack);
      return (stack->traits & kOpPresents) != 0;
    });
  }
};

}  // namespace

Recorder& TheRecorder() {
  static constinit EngineRecorder recorder;
  return recorder;
}

Memory& TheMemory() {
  static constinit EngineMemory memory;
  return memory;
}

}  // namespace opscope::engine
