// How a source states what has happened. It says nothing of blame: docs/hosts.md shows a whole one.
// No method of the engine changes errno, touches the floating-point flags or throws. All may be
// called while nothing is being recorded. The PyTorch adapter is compiled into users' programs, so
// the engine's classes grow only at their ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "opscope/internal/handles.h"
#include "opscope/internal/view.h"
#include "opscope/tensor.h"

namespace opscope::internal {

// Interned for the life of the process, across recordings and forks.
struct Name;
struct Stack;

struct ScriptLocation;  // <opscope/source/script.h>
class OperandValues;    // <opscope/source/breaks.h>

enum class StackKind : uint8_t {
  kMerged,      // Native and script frames.
  kScriptOnly,  // Script frames alone; merged if there are none, or if a host runs the script.
};

// What an output is to the program. The numbers are those of the schema.
enum class Sink : uint8_t {
  kNone = 0,
  kCheck = 1,
  kLoss = 2,
  kParameter = 3,
  kOptimizerState = 4,
  kBuffer = 5,
  kResult = 6,     // It was turned into text, or saved.
  kTaken = 7,      // It was taken out as a number or as bytes, as by item().
  kConverted = 8,  // It became the host's own kind of number or array, which may be seen again.
};

struct Extent {
  uintptr_t begin = 0;
  uintptr_t end = 0;
};

// The summary of an output that a device is still working out.
class LateSummary {
 public:
  virtual bool Ready() noexcept = 0;
  // Waits for it, and ends this object's life. False if it will never come.
  virtual bool Take(Summary& summary) noexcept = 0;

 protected:
  ~LateSummary() = default;
};

struct Operand {
  const View* view = nullptr;
  // If set, the memory is never read and its address is only an identity.
  const Summary* summary = nullptr;
  Sink sink = Sink::kNone;  // Outputs only.
  bool by_value = false;    // A copy of a scalar, whose address means nothing.
  bool constant = false;    // And the language's own, such as math.nan.
  bool unread = false;      // The op touched only part of its memory, so none of it is read.
  bool on_device = false;   // For Defer(): an input is then judged by what was last written there.
  Extent whole;             // The memory that it is only a part of, if so.
  LateSummary* late = nullptr;  // For Defer().
  bool readable = false;        // Though `summary` is set.
};

// A finished op. Outputs are summarised. Inputs are read only if an output is not finite, or the op
// has tested them or raised. One that shares memory with an output is judged by what was there.
struct OpCall {
  const Name* type = nullptr;
  const Stack* stack = nullptr;
  const Name* label = nullptr;   // What was checked, or the name of the parameter written.
  const Name* module = nullptr;  // Such as "blocks.2.mlp".
  List<Operand> inputs;
  List<Operand> outputs;
  uint64_t start_ticks = 0;  // From Now(); 0 for an op that was not timed.
  uint64_t end_ticks = 0;    // 0 means now.
  uint32_t flags = 0;        // OpFlag bits, from runtime/core/op_traits.h.
  OperandValues* values = nullptr;
  uint64_t context = 0;  // Tells apart the ops of one graph that have the same type and stack.
  // For a loader's batch: each row's index in the data set, or ~index if the row is not finite.
  List<int64_t> samples;
  bool is_here = false;  // For Commit(): in place of `stack`, take the script's if it is needed.
};

// What else happens in an op's turn, for a source whose ops may have to wait.
struct Turn {
  Extent fresh;         // Memory that has lost its history.
  int64_t step = -1;    // The step that begins here, if any.
  bool copies = false;  // The op's one output has the values of its one input.
  bool urgent = false;  // The op may meet a breakpoint, so all is committed before this returns.
};

class Recorder {
 public:
  virtual const Name* Intern(std::string_view text) noexcept = 0;  // Null if memory ran out.
  virtual const Stack* CaptureStack(StackKind kind) noexcept = 0;  // Null if it cannot be had.
  virtual bool Wants(const Name* op_type) noexcept = 0;            // By OPSCOPE_OPS.
  virtual bool Summarises(DType dtype) noexcept = 0;  // By OPSCOPE_MODE and OPSCOPE_DTYPES.
  virtual uint64_t Now() noexcept = 0;
  virtual Summary Summarise(const View& view) noexcept = 0;
  virtual void Commit(const OpCall& call) noexcept = 0;
  virtual void SetStep(int64_t step) noexcept = 0;  // For all threads' later ops.
  // Both put a limit of this recording into `info` and `why`, once. What could hide a fault is
  // unseen, and the run is then not called healthy: say what would show it.
  virtual void Note(std::string_view text) noexcept = 0;
  virtual void Unseen(std::string_view text) noexcept = 0;
  // While HasBreakpoints(): whether an op with this type, stack and module may have its values
  // saved. Without `at_sink`, it is taken to be no fault.
  virtual bool MaySave(const OpCall& call, bool at_sink) noexcept = 0;
  // If so, copies an input that this thread's next op will overwrite. Null drops the copies.
  virtual void Keep(const View* input) noexcept = 0;
  // The stack of an op in compiled code: that of the call, then `inside`, outermost first.
  virtual const Stack* Extend(const Stack* call, List<ScriptLocation> inside) noexcept = 0;
  // Under OPSCOPE_MODE=WATCH, while there is no non-finite value but marks. An op whose outputs are
  // finite and not Tainted() then need not be told of, unless it tests its inputs or has raised.
  // Now() gives 0 meanwhile.
  virtual bool Idle() noexcept = 0;
  virtual bool IsFinite(const View& view) noexcept = 0;

 protected:
  ~Recorder() = default;
};

enum class Holding : uint8_t { kNothing, kMarks, kOthers };

// What happens to memory between ops.
class Memory {
 public:
  // Whether a non-finite value was last seen in `extent`. Lock-free where none is near.
  virtual bool Tainted(Extent extent) noexcept = 0;
  virtual bool EverTainted() noexcept = 0;  // Any, or any number.
  // If non-finite values turn up there that no op has written, they are from `stack`.
  virtual void Allocated(Extent extent, const Stack* stack) noexcept = 0;
  // The memory was freed or is newly allocated, so what it held says nothing any more.
  virtual void Forget(Extent extent) noexcept = 0;
  // A library may pass it to compiled code. Returns whether that one prints, plots or saves.
  virtual bool Lent(Extent extent, const Stack* stack) noexcept = 0;
  // `to` holds the value that was last written at `from`.
  virtual void Alias(Extent from, Extent to) noexcept = 0;
  // As Tainted(), and whether all that is there was put there on purpose, as a mask is.
  virtual Holding Holds(Extent extent) noexcept = 0;

 protected:
  ~Memory() = default;
};

// Ops on a device wait here for their summaries. While any waits, every later one waits behind it:
// the judge needs the program's order.
class DeviceQueue {
 public:
  // Without a type, the one output is a later look at uninitialised memory, or there is none.
  virtual void Defer(const OpCall& call, const Turn& turn) noexcept = 0;
  virtual bool IsEmpty() noexcept = 0;
  virtual void Advance(bool wait) noexcept = 0;  // Commits those that are ready, or all.

 protected:
  ~DeviceQueue() = default;
};

}  // namespace opscope::internal
