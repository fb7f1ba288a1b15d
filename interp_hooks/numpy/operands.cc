#include "interp_hooks/numpy/operands.h"

#include <algorithm>

#include "interp_hooks/numpy/observe.h"
#include "runtime/core/format/dtypes.h"

namespace opscope::numpy {
namespace {

// Also ends the walk through a list that contains itself.
constexpr int kDeepestList = 4;

}  // namespace

Operands::~Operands() {
  for (size_t i = 0; i < size_; ++i) Py_XDECREF(slots_[i].owner);
}

void Operands::Push(PyObject* owner, bool by_value) {
  const internal::View& view = next().view;
  if (size_ == kCapacity) return;
  if (size_ >= kUsual &&
      (view.rank == 0 ? IsFinite(view.data, view.dtype) : !g_memory->Tainted(ExtentOf(view)))) {
    return;
  }
  next().owner = Py_XNewRef(owner);
  new (&operands_[size_++]) internal::Operand{.view = &view, .by_value = by_value};
}

void Operands::AddElement(const void* element, DType dtype) {
  FillView(element, dtype, next().view);
  Push(nullptr, false);
}

bool Operands::AddValue(PyObject* object) {
  if (const Array* array = AsArray(object)) {
    FillView(*array, next().view);
    Push(object, false);
    return true;
  }
  if (!IsScalar(object)) return false;
  const DType dtype = DTypeOf(object);
  FillView(ValueOf(object), dtype, next().view);
  if (IsInfinite(ValueOf(object), dtype) && t_state.marks_moved == kMarksFollowed) {
    const internal::Extent own = ExtentOf(next().view);
    if (!g_memory->Tainted(own) && g_memory->Holds(t_state.marks) == internal::Holding::kMarks) {
      g_memory->Alias(t_state.marks, own);
    }
  }
  Push(object, !format::IsFloating(dtype));  // Only the floating ones are forgotten when freed.
  return true;
}

bool Operands::AddNumber(PyObject* object) {
  if (PyLong_Check(object)) {
    int overflow = 0;
    next().integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    FillView(&next().integer, overflow == 0 ? DType::kInt64 : DType::kUnknown, next().view);
    Push(nullptr, true);
    return true;
  }
  if (!PyFloat_Check(object) && !PyComplex_Check(object)) return false;
  const DType dtype = PyFloat_Check(object) ? DType::kFloat64 : DType::kComplex128;
  FillView(ValueOf(object), dtype, next().view);
  const size_t index = size_;
  Push(object, true);
  if (index == size_ || IsFinite(ValueOf(object), dtype)) return true;
  has_number_ = true;
  operands_[index].constant = cpython::IsNamedConstant(object);
  return true;
}

void Operands::AddContents(PyObject* object, int depth) {
  if (PyFloat_CheckExact(object)) {
    if (!has_number_ && !IsFinite(ValueOf(object), DType::kFloat64)) AddNumber(object);
  } else if (PyList_Check(object) || PyTuple_Check(object)) {
    for (Py_ssize_t i = 0; depth < kDeepestList && i < PySequence_Fast_GET_SIZE(object); ++i) {
      AddContents(PySequence_Fast_GET_ITEM(object, i), depth + 1);
    }
  } else if (PyComplex_CheckExact(object)) {
    if (!has_number_ && !IsFinite(ValueOf(object), DType::kComplex128)) AddNumber(object);
  } else if (!PyLong_CheckExact(object)) {
    AddValue(object);
  }
}

const Array* Operands::ArrayOf(const internal::Operand& operand) const {
  PyObject* owner = slots_[&operand - operands_].owner;
  return owner != nullptr ? AsArray(owner) : nullptr;
}

void Operands::FindWholes() {
  for (internal::Operand& operand : *this) {
    const Array* part = ArrayOf(operand);
    const Array* base = part != nullptr && part->base != nullptr ? AsArray(part->base) : nullptr;
    if (base == nullptr || !base->owns_data() || part->size() >= base->size()) continue;
    internal::View whole;
    FillView(*base, whole);
    operand.whole = ExtentOf(whole);
  }
}

int64_t Operands::largest_size() const {
  int64_t largest = 0;
  for (size_t i = 0; i < size_; ++i) {
    largest = std::max(largest, static_cast<int64_t>(ElementCount(slots_[i].view)));
  }
  return largest;
}

}  // namespace opscope::numpy
