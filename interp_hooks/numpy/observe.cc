#include "interp_hooks/numpy/observe.h"

#include <algorithm>

#include "interp_hooks/numpy/plain_call.h"
#include "interp_hooks/numpy/watch.h"
#include "runtime/core/format/dtypes.h"
#include "runtime/core/frames/frame.h"
#include "runtime/core/op_traits.h"

namespace opscope::numpy {

internal::Recorder* g_recorder = nullptr;
internal::Memory* g_memory = nullptr;
constinit thread_local ThreadState t_state;

namespace {

// Whether to leave alone the rest of a table in which an op has moved some elements. Reading it
// could change a program's complexity, and borrowed memory may be on a disk, or gone.
bool MustSpare(const Array& table, int64_t moved) {
  return table.size() / 64 > moved + 256 || IsBorrowed(table);
}

bool WritesSome(Role role) { return role == Role::kScatters || role == Role::kAssigns; }

// The elements that an abbreviated print shows by default: three at each end of each axis.
internal::View EdgesOf(const internal::View& view) {
  constexpr int64_t kEdge = 3;
  internal::View edges;
  FillView(view.data, view.dtype, edges);
  const auto add_axis = [&](int64_t size, int64_t stride) {
    if (edges.rank == internal::kMaxRank) return;
    edges.shape[edges.rank] = size;
    edges.byte_strides[edges.rank++] = stride;
  };
  for (int axis = 0; axis < view.rank; ++axis) {
    const int64_t size = view.shape[axis];
    const int64_t stride = view.byte_strides[axis];
    if (size > 2 * kEdge) add_axis(2, (size - kEdge) * stride);
    add_axis(size > 2 * kEdge ? kEdge : size, stride);
  }
  return edges;
}

template <typename Visit>
void ForEachKeyword(const Arguments& arguments, Visit visit) {
  if (PyObject* names = arguments.keyword_names) {
    PyObject* const* values = arguments.positional.data() + arguments.positional.size();
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); ++i) {
      visit(PyTuple_GET_ITEM(names, i), values[i]);
    }
  } else if (arguments.keywords != nullptr) {
    PyObject* name = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(arguments.keywords, &at, &name, &value) != 0;) {
      visit(name, value);
    }
  }
}

bool IsNamed(PyObject* keyword, const char* name) {
  return PyUnicode_Check(keyword) && PyUnicode_CompareWithASCIIString(keyword, name) == 0;
}

// The items of a tuple or list; any other object stands alone.
std::span<PyObject* const> ItemsOf(PyObject* const& object) {
  if (!PyTuple_Check(object) && !PyList_Check(object)) return {&object, 1};
  return {PySequence_Fast_ITEMS(object), static_cast<size_t>(PySequence_Fast_GET_SIZE(object))};
}

bool IsForeign(PyObject* object) {
  constexpr auto kPlain = Py_TPFLAGS_LONG_SUBCLASS | Py_TPFLAGS_UNICODE_SUBCLASS |
                          Py_TPFLAGS_TYPE_SUBCLASS | Py_TPFLAGS_LIST_SUBCLASS |
                          Py_TPFLAGS_TUPLE_SUBCLASS;
  return !(Py_IS_TYPE(object, g_types.array) || PyFloat_CheckExact(object) ||
           Py_IS_TYPE(object, g_types.float64) || object == Py_None ||
           PyType_FastSubclass(Py_TYPE(object), kPlain) || AsArray(object) != nullptr ||
           IsScalar(object) || PyComplex_Check(object) || PySlice_Check(object) ||
           PyRange_Check(object) || object == Py_Ellipsis ||
           PyObject_TypeCheck(object, g_types.descriptor));
}

// Another library's array, such as JAX's, as NumPy has just seen it. Null for anything else.
cpython::Ref SharedWithNumPy(PyObject* object) {
  if (!IsForeign(object) || PyObject_CheckBuffer(object) == 0 ||
      !cpython::OptionalAttribute(object, "__array__")) {
    return {};
  }
  const cpython::Ref numpy(PyImport_ImportModule("numpy"));
  cpython::Ref array(Unobserved(
      [&] { return numpy ? PyObject_CallMethod(numpy.get(), "asarray", "O", object) : nullptr; }));
  if (!array) PyErr_Clear();
  return array;
}

// A library that only makes sure of its array is about to use it, perhaps in compiled code.
void RecordLoan(Function function, PyObject* object) {
  const Array* array = AsArray(object);
  if (array == nullptr) return;
  internal::View view;
  FillView(*array, view);
  const internal::Extent extent = ExtentOf(view);
  if (!g_memory->Tainted(extent) ||
      !g_memory->Lent(extent, g_recorder->CaptureStack(internal::StackKind::kScriptOnly))) {
    return;
  }
  Operands inputs;
  Operands outputs;
  inputs.AddValue(object);
  outputs.AddValue(object);
  Commit(function.name, inputs, outputs, internal::kOpIdentity);
}

// Sorts the arguments and the result of a call into inputs and outputs.
class FinishedCall {
 public:
  FinishedCall(Function function, const Arguments& arguments, PyObject* result)
      : function_(function), arguments_(arguments), result_(result) {
    ForEachKeyword(arguments, [&](PyObject* name, PyObject* value) {
      if (IsNamed(name, "out") && value != Py_None) out_ = value;
      if (IsNamed(name, "where") && value != Py_True) masked_ = true;
    });
  }

  void Record(uint64_t start_ticks, uint64_t end_ticks) {
    const Role role = function_.role;
    if (Exports(role)) return RecordExport();
    const bool mutates = role == Role::kUpdates || WritesSome(role) || role == Role::kOverwrites;
    if (mutates && count() > 0 && (result_ == Py_None || result_ == argument(0))) {
      if (AsArray(argument(0)) != nullptr) outputs_.AddValue(argument(0));
      if (role == Role::kOverwrites) only_written_ |= 1;
    } else {
      AddResults();
    }
    if (outputs_.empty()) {
      if (count() != 0 && result_ == argument(0)) RecordLoan(function_, result_);
      return;
    }
    AddInputs();
    if (WritesSome(role) && !SpareTheTarget()) return;
    if (role == Role::kGathers) SpareTheSource();
    if (masked_) {
      SpareWhatIsBorrowed(inputs_);
      SpareWhatIsBorrowed(outputs_);
    }
    uint32_t flags = function_.flags;
    if (role == Role::kPointwise && !masked_) flags |= internal::kOpPointwise;
    if (role == Role::kGathers || role == Role::kOverwrites) flags |= internal::kOpSelects;
    if (WritesSome(role)) flags |= internal::kOpWritesPart;
    // Under `where`, the rest of a new array stays uninitialised.
    if (role == Role::kPointwise && masked_ && out_ == nullptr && only_written_ == 0) {
      flags |= internal::kOpLiteral;
    }
    Commit(function_.name, inputs_, outputs_, flags, start_ticks, end_ticks);
  }

  void RecordError() {
    AddInputs();
    SpareWhatIsBorrowed(inputs_);
    if (!inputs_.empty()) Commit(function_.name, inputs_, outputs_, internal::kOpRaised);
  }

 private:
  size_t count() const {
    return arguments_.positional.size() + (arguments_.self != nullptr ? 1 : 0);
  }

  PyObject* argument(size_t index) const {
    if (arguments_.self == nullptr) return arguments_.positional[index];
    return index == 0 ? arguments_.self : arguments_.positional[index - 1];
  }

  // Whether the caller passed `array` in to be filled. By position, it comes after an input.
  bool ClaimAsOut(PyObject* array) {
    if (out_ != nullptr) return std::ranges::count(ItemsOf(out_), array) > 0;
    for (size_t index = std::min<size_t>(count(), 64); index-- > 1;) {
      if (argument(index) != array) continue;
      only_written_ |= uint64_t{1} << index;
      return true;
    }
    return false;
  }

  void AddResults() {
    // Such a tuple may hand its inputs back, as from broadcast_arrays().
    const bool may_fill = function_.role == Role::kPointwise || ItemsOf(result_).size() == 1;
    for (PyObject* item : ItemsOf(result_)) {
      const Array* array = AsArray(item);
      if (array == nullptr || IsFresh(*array) || (may_fill && ClaimAsOut(item))) {
        outputs_.AddValue(item);
      }
    }
  }

  void AddInputs() {
    const bool imitates = function_.role == Role::kImitates;
    for (size_t index = imitates ? 1 : 0; index < count(); ++index) {
      PyObject* object = argument(index);
      if (!masked_ && index < 64 && (only_written_ >> index & 1) != 0) continue;
      // Elsewhere, an integer is an axis or an extent.
      const bool is_operand = !PyLong_Check(object) || function_.role == Role::kPointwise;
      if (!inputs_.AddValue(object) && !(is_operand && inputs_.AddNumber(object))) AddOther(object);
    }
    ForEachKeyword(arguments_, [&](PyObject* name, PyObject* value) {
      if (imitates ? !IsNamed(name, "fill_value") : IsNamed(name, "like")) return;
      if (masked_ || !IsNamed(name, "out")) AddOther(value);
    });
  }

  void AddOther(PyObject* object) {
    if (!IsForeign(object)) {
      inputs_.AddContents(object);
    } else if (const cpython::Ref shared = SharedWithNumPy(object)) {
      inputs_.AddValue(shared.get());
    } else if (PyCallable_Check(object) == 0) {
      inputs_.AddUnknown();
    }
  }

  // The values that were written stand for the table. Returns whether the op is worth recording:
  // lineage needs no finite ones, since inputs are judged by what they hold when they are read.
  bool SpareTheTarget() {
    const Array* table = AsArray(argument(0));
    Operands others;
    for (size_t index = 1; index < count(); ++index) others.AddContents(argument(index));
    ForEachKeyword(arguments_,
                   [&](PyObject* /*name*/, PyObject* value) { others.AddContents(value); });
    if (table == nullptr || !MustSpare(*table, others.largest_size())) return true;
    Operands assigned;
    if (function_.role == Role::kAssigns) AddAssigned(*table, assigned);
    for (const internal::Operand& written : assigned.empty() ? others : assigned) {
      if (written.view->data != nullptr) moved_ = g_recorder->Summarise(*written.view);
      if (!moved_.finite()) break;
    }
    inputs_.begin()->unread = outputs_.begin()->unread = true;
    if (g_recorder->Summarises(DTypeOf(*table))) outputs_.begin()->summary = &moved_;
    return !moved_.finite();
  }

  // As they are now, after any arithmetic or narrowing.
  void AddAssigned(const Array& table, Operands& assigned) const {
    PyObject* const key = count() > 1 ? argument(1) : nullptr;
    if (key == nullptr || !format::IsFloating(DTypeOf(table)) ||
        std::ranges::any_of(ItemsOf(key), IsForeign)) {
      return;
    }
    const cpython::Ref values(
        Unobserved([&] { return g_types.array->tp_as_mapping->mp_subscript(argument(0), key); }));
    values ? void(assigned.AddValue(values.get())) : PyErr_Clear();
  }

  // The elements that were picked stand for the table, which is the first array of their type.
  void SpareTheSource() {
    const internal::View& picked = *outputs_.begin()->view;
    for (internal::Operand& input : inputs_) {
      const Array* table = inputs_.ArrayOf(input);
      if (table == nullptr || input.view->dtype != picked.dtype) continue;
      input.unread = MustSpare(*table, outputs_.largest_size());
      if (input.unread && picked.data != nullptr && g_recorder->Summarises(picked.dtype)) {
        moved_ = g_recorder->Summarise(picked);
        input.summary = &moved_;
      }
      return;
    }
  }

  // Under `where`, most of it may be untouched.
  static void SpareWhatIsBorrowed(Operands& operands) {
    for (internal::Operand& operand : operands) {
      const Array* array = operands.ArrayOf(operand);
      operand.unread |= array != nullptr && IsBorrowed(*array);
    }
  }

  // A text with fewer characters than the array has elements shows only its edges. The rest is
  // read only where it is known to hold a NaN or an Inf, and can be had in one pass.
  void SpareWhatIsNotShown(const Array& array) {
    const internal::View& view = *outputs_.begin()->view;
    if (!PyUnicode_Check(result_) || PyUnicode_GET_LENGTH(result_) >= array.size()) return;
    const internal::Extent extent = ExtentOf(view);
    const bool repeats =
        extent.end - extent.begin < ElementCount(view) * internal::ElementBytes(view.dtype);
    if (!repeats && !IsBorrowed(array) && g_memory->Tainted(extent)) return;
    inputs_.begin()->unread = outputs_.begin()->unread = true;
    if (view.data == nullptr || !g_recorder->Summarises(view.dtype)) return;
    moved_ = g_recorder->Summarise(EdgesOf(view));
    if (!moved_.finite()) outputs_.begin()->summary = &moved_;
  }

  void RecordExport() {
    const Array* first = nullptr;
    const auto add = [&](PyObject* object) {
      for (PyObject* given : ItemsOf(object)) {
        const cpython::Ref shared = SharedWithNumPy(given);
        PyObject* item = shared ? shared.get() : given;
        if (inputs_.empty()) first = AsArray(item);
        if (inputs_.AddValue(item)) outputs_.AddValue(item);
      }
    };
    for (size_t index = 0; index < count(); ++index) add(argument(index));
    ForEachKeyword(arguments_, [&](PyObject* /*name*/, PyObject* value) { add(value); });
    // item(i) takes a single element out.
    const bool is_number =
        PyFloat_CheckExact(result_) || PyLong_Check(result_) || PyComplex_CheckExact(result_);
    if (outputs_.empty() || (is_number && inputs_.largest_size() > 1)) return;
    if (first != nullptr) SpareWhatIsNotShown(*first);
    const auto sink = static_cast<int>(internal::Sink::kResult) + static_cast<int>(function_.role) -
                      static_cast<int>(Role::kPresents);
    for (internal::Operand& output : outputs_) output.sink = static_cast<internal::Sink>(sink);
    Commit(function_.name, inputs_, outputs_, internal::kOpIdentity);
  }

  const Function function_;
  const Arguments& arguments_;
  PyObject* const result_;
  PyObject* out_ = nullptr;
  bool masked_ = false;
  uint64_t only_written_ = 0;  // One bit for each argument.
  internal::Summary moved_;    // Stands for an array that is spared.
  Operands inputs_;
  Operands outputs_;
};

}  // namespace

bool HasForeignArgument(const Arguments& arguments) {
  // A list is judged by its first item.
  const auto is_foreign = [](PyObject* object) {
    const std::span<PyObject* const> items = ItemsOf(object);
    return !items.empty() && IsForeign(items.front());
  };
  bool found = std::ranges::any_of(arguments.positional, is_foreign);
  ForEachKeyword(arguments,
                 [&](PyObject* /*name*/, PyObject* value) { found |= is_foreign(value); });
  return found;
}

// Which argument is `out` is known only from the result, so the last one is taken for it.
void KeepOverwritten(Function function, const Arguments& arguments) {
  const std::span<PyObject* const> positional = arguments.positional;
  PyObject* out = positional.size() > 1 ? positional.back() : nullptr;
  const bool updates = function.role == Role::kUpdates;
  if (updates)
    out = arguments.self != nullptr || positional.empty() ? arguments.self : positional[0];
  bool by_position = !updates;
  ForEachKeyword(arguments, [&](PyObject* name, PyObject* value) {
    if (!IsNamed(name, "out") || ItemsOf(value).empty()) return;
    out = ItemsOf(value).front();
    by_position = false;
  });
  const Array* target = out != nullptr ? AsArray(out) : nullptr;
  if (target == nullptr || WritesSome(function.role)) return;
  internal::View view;
  FillView(*target, view);
  const internal::Extent written = ExtentOf(view);
  const auto keep = [&](PyObject* object) {
    const Array* array = object != nullptr ? AsArray(object) : nullptr;
    if (array == nullptr) return;
    FillView(*array, view);
    if (!Overlap(ExtentOf(view), written)) return;
    const internal::Stack* stack = g_recorder->CaptureStack(internal::StackKind::kScriptOnly);
    if (g_recorder->MaySave({.type = function.name, .stack = stack}, /*at_sink=*/false)) {
      g_recorder->Keep(&view);
    }
  };
  keep(arguments.self);
  std::ranges::for_each(positional.first(positional.size() - (by_position ? 1 : 0)), keep);
}

// An error of type or index says nothing of the values.
void RecordError(Function function, const Arguments& arguments) {
  if (function.role != Role::kComputes || (function.flags & internal::kOpSelects) != 0 ||
      (PyErr_ExceptionMatches(PyExc_ValueError) == 0 &&
       PyErr_ExceptionMatches(PyExc_ArithmeticError) == 0)) {
    return;
  }
  PyObject* type = nullptr;
  PyObject* error = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &error, &traceback);
  FinishedCall(function, arguments, Py_None).RecordError();
  PyErr_Restore(type, error, traceback);
}

void RecordCall(Function function, const Arguments& arguments, PyObject* result,
                uint64_t start_ticks) {
  if (function.role == Role::kAllocates) return;
  const bool handed_back = function.role == Role::kComputes && arguments.self == nullptr &&
                           arguments.positional.size() == 1 && arguments.positional[0] == result &&
                           arguments.keyword_names == nullptr;
  if (handed_back) return RecordLoan(function, result);
  if (start_ticks == 0 && g_recorder->Idle() && IsUnremarkable(function, arguments, result)) {
    ++t_state.ops;
    return;
  }
  const uint64_t end_ticks = start_ticks != 0 ? g_recorder->Now() : 0;
  if (TryRecordPlain(function, arguments, result, start_ticks, end_ticks)) return;
  FinishedCall(function, arguments, result).Record(start_ticks, end_ticks);
}

void Commit(const internal::Name* name, Operands& inputs, Operands& outputs, uint32_t flags,
            uint64_t start_ticks, uint64_t end_ticks) {
  if (name == nullptr || !g_recorder->Wants(name)) return;
  ++t_state.ops;
  const bool is_large = outputs.largest_size() >= kSizeWorthTheGil;
  const bool copies =
      (flags & (internal::kOpSelects | internal::kOpWritesPart)) == internal::kOpSelects;
  const internal::Stack* stack =
      is_large || copies ? g_recorder->CaptureStack(internal::StackKind::kScriptOnly) : nullptr;
  inputs.FindWholes();
  outputs.FindWholes();
  const internal::OpCall call = {.type = name,
                                 .stack = stack,
                                 .inputs = inputs.list(),
                                 .outputs = outputs.list(),
                                 .start_ticks = start_ticks,
                                 .end_ticks = end_ticks,
                                 .flags = flags,
                                 .is_here = true};
  const auto commit = [&] {
    PyThreadState* thread = is_large ? PyEval_SaveThread() : nullptr;
    g_recorder->Commit(call);
    if (thread != nullptr) PyEval_RestoreThread(thread);
    return true;
  };
  // A breakpoint that is a function may call NumPy.
  internal::HasBreakpoints() ? Unobserved(commit) : commit();
  for (const internal::Operand& output : outputs) {
    if (const Array* array = copies ? outputs.ArrayOf(output) : nullptr) NoteCopy(*array, stack);
  }
}

void NoteCopy(const Array& array, const internal::Stack* stack) {
  if (stack == nullptr || (stack->traits & internal::kOpInLibrary) == 0 || !array.owns_data())
    return;
  internal::View view;
  FillView(array, view);
  if (format::IsFloating(view.dtype)) g_memory->Allocated(ExtentOf(view), stack);
}

}  // namespace opscope::numpy
