// Turns one call into NumPy into one op. Every hook comes here, holding the GIL.
//
// Only the outermost call is recorded: `nanmean` is one op, whatever it does inside. Nothing here
// holds a reference during the call, since NumPy reuses an array that nothing else refers to.
#pragma once

#include <cstdint>
#include <span>

#include "interp_hooks/numpy/operands.h"
#include "interp_hooks/numpy/values.h"
#include "opscope/source/breaks.h"

namespace opscope::numpy {

extern internal::Recorder* g_recorder;
extern internal::Memory* g_memory;

// Other threads may run while this many elements are summarised.
inline constexpr int64_t kSizeWorthTheGil = 1 << 16;

// What a function does with its arguments. "First" counts a method's array too.
enum class Role : uint8_t {
  kComputes,    // Returns new arrays, or fills `out`. One that returns a view is no op.
  kPointwise,   // Likewise, element by element.
  kGathers,     // Returns some elements of a table.
  kUpdates,     // Changes the first.
  kScatters,    // Changes some elements of the first.
  kAssigns,     // Likewise, those that the second selects as an index.
  kOverwrites,  // Replaces the values of the first.
  kPresents,    // Prints or saves. These three are in the order of their sinks.
  kTakes,       // Takes a number or bytes out.
  kConverts,    // To Python's types.
  kAllocates,   // Returns uninitialised memory, which is left unread.
  kImitates,    // Takes only the shape and type of the first.
};

inline bool Exports(Role role) { return role >= Role::kPresents && role <= Role::kConverts; }

// As Python passes it: a Role, kRaisesFlags, and OpFlag bits shifted above them.
using Traits = uint32_t;
inline constexpr int kRoleBits = 8;
inline constexpr Traits kRaisesFlags = 1 << (kRoleBits - 1);

struct Function {
  const internal::Name* name = nullptr;
  Role role = Role::kComputes;
  bool raises_flags = false;  // It makes no NaN or Inf without a floating-point exception.
  uint32_t flags = 0;
};

inline Function FunctionWith(const internal::Name* name, Traits traits) {
  return {name, static_cast<Role>(traits % kRaisesFlags), (traits & kRaisesFlags) != 0,
          traits >> kRoleBits};
}

// Borrowed, in either of CPython's calling conventions.
struct Arguments {
  PyObject* self = nullptr;  // A method's array or scalar.
  std::span<PyObject* const> positional;
  PyObject* keyword_names = nullptr;  // A tuple; the values follow the positional ones.
  PyObject* keywords = nullptr;       // Or a dictionary.
};

// Changes when the thread goes on with another greenlet, which is not inside the same call.
inline uint64_t CurrentContext() { return PyThreadState_Get()->context_ver; }

struct ThreadState {
  bool inside = false;  // A call is being observed, in `context`.
  uint64_t context = 0;
  uint64_t ops = 0;
  uint32_t marks_moved = 0;
  std::pair<char*, uint64_t> table_of_marks;  // An array that held only marks, and `ops` then.
  internal::Extent marks;                     // Its memory.
};
extern constinit thread_local ThreadState t_state;

// Hides where the address is from, or the compiler would look it up again after each call.
inline ThreadState& OwnState() {
  ThreadState* state = &t_state;
  asm("" : "+r"(state));
  return *state;
}

inline constexpr uint32_t kMarksFollowed = 1024;

// Counts a scalar op that only passes on an infinity that was put there on purpose, as one does for
// a missing edge. After the first few these are not recorded: an infinity without a history
// is then taken to be from the last array that gave one.
inline bool HasMovedManyMarks(ThreadState& state = OwnState()) {
  return (state.marks_moved == kMarksFollowed || ++state.marks_moved == kMarksFollowed) &&
         !internal::HasBreakpoints();
}

inline bool ShouldObserve() {
  return internal::IsRecording() && (!t_state.inside || t_state.context != CurrentContext());
}

// Whether an argument may run code of its own, which is then observed in the call's place: a
// callback, or an object that overrides NumPy's functions.
bool HasForeignArgument(const Arguments& arguments);

// Before a call that may meet a breakpoint.
void KeepOverwritten(Function function, const Arguments& arguments);

// Records a call that succeeded. `start_ticks` is 0 if it was not timed.
void RecordCall(Function function, const Arguments& arguments, PyObject* result,
                uint64_t start_ticks);

// For one that has left an exception pending.
void RecordError(Function function, const Arguments& arguments);

void Commit(const internal::Name* name, Operands& inputs, Operands& outputs, uint32_t flags,
            uint64_t start_ticks = 0, uint64_t end_ticks = 0);

// A library makes copies and blanks for its compiled code to fill.
void NoteCopy(const Array& array, const internal::Stack* stack);

template <typename Call>
auto Unobserved(Call call) {
  ThreadState& state = OwnState();
  state.inside = true;
  state.context = CurrentContext();
  const auto result = call();
  state.inside = false;
  return result;
}

// Only if ShouldObserve(). `call` returns a new reference, or null.
template <typename Call>
PyObject* Observe(Function function, const Arguments& arguments, Call call) {
  // Python's own formatting may do the work for a scalar, and must find it recorded.
  if (function.role == Role::kPresents && arguments.self != nullptr && IsScalar(arguments.self)) {
    RecordCall(function, arguments, Py_None, 0);
    return Unobserved(call);
  }
  const bool whole = Exports(function.role) || !HasForeignArgument(arguments);
  const uint64_t ops_before = whole ? 0 : t_state.ops;
  const uint64_t context = whole ? 0 : CurrentContext();
  if (internal::HasBreakpoints()) KeepOverwritten(function, arguments);
  const uint64_t start_ticks = g_recorder->Now();
  PyObject* result = whole && function.role != Role::kAllocates ? Unobserved(call) : call();
  if (whole || t_state.ops == ops_before || context != CurrentContext()) {
    result != nullptr ? RecordCall(function, arguments, result, start_ticks)
                      : RecordError(function, arguments);
  }
  if (internal::HasBreakpoints()) g_recorder->Keep(nullptr);
  return result;
}

}  // namespace opscope::numpy
