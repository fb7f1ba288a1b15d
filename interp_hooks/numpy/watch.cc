// Plain arithmetic on finite numbers raises a flag if its result is not finite, so a large result
// need not be read. Any call may write into an array unseen, so an array is known to be finite only
// while the script runs straight from one op to the next.
#include "interp_hooks/numpy/watch.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <utility>

#include "interp_hooks/cpython/compat.h"
#include "runtime/core/op_traits.h"

namespace opscope::numpy {
namespace {

constinit std::array<bool, 256> g_quiet_opcodes{};

// A run of instructions in one frame, none of which calls anything or jumps.
struct Stretch {
  const void* frame = nullptr;  // Both are only compared.
  const void* code = nullptr;
  int offset = 0;                        // Of its last op.
  std::array<const char*, 16> finite{};  // The memory of large arrays.
  size_t next = 0;

  bool Knows(const Array& owner) const { return std::ranges::count(finite, owner.data) != 0; }
  void Learn(const Array& owner) {
    if (!Knows(owner)) finite[next++ % finite.size()] = owner.data;
  }
};
constinit thread_local Stretch t_stretch;

bool IsQuietBetween(PyObject* code, int from, int to) {
  const cpython::Ref bytes = cpython::OptionalAttribute(code, "co_code");
  if (!bytes || !PyBytes_Check(bytes.get()) || to > PyBytes_GET_SIZE(bytes.get())) return false;
  for (int at = from + 2; at < to; at += 2) {
    if (!g_quiet_opcodes[static_cast<uint8_t>(PyBytes_AS_STRING(bytes.get())[at])]) return false;
  }
  return true;
}

// The stretch that the current op ends: the last one, or else a new one.
Stretch& ExtendStretch() {
  Stretch& stretch = t_stretch;
  PyFrameObject* frame = PyEval_GetFrame();
  if (frame == nullptr) return stretch = {};
  const cpython::Ref code(cpython::AsObject(PyFrame_GetCode(frame)));
  const int offset = cpython::OffsetOf(frame);
  if (stretch.frame != frame || stretch.code != code.get() || offset <= stretch.offset ||
      !IsQuietBetween(code.get(), stretch.offset, offset)) {
    stretch = {frame, code.get()};
  }
  stretch.offset = offset;
  return stretch;
}

bool ReadsFinite(const Array& array) {
  internal::View view;
  FillView(array, view);
  return g_recorder->IsFinite(view);
}

const Array* OwnerOf(const Array& array) {
  const Array* owner = array.base != nullptr ? AsArray(array.base) : &array;
  return owner != nullptr && owner->owns_data() ? owner : nullptr;
}

// A number counts if no cast to float32 turns it into an infinity, and an array if it has the
// result's type. One large array may be left `unknown`, which is no more to read than the result.
bool MayBeKnownFinite(PyObject* input, const Array& result, const Stretch& stretch,
                      const Array*& unknown) {
  if (PyLong_CheckExact(input)) {
    int overflow = 0;
    PyLong_AsLongLongAndOverflow(input, &overflow);
    return overflow == 0;
  }
  if (PyFloat_Check(input))
    return MagnitudeAt<uint64_t>(ValueOf(input)) < std::bit_cast<uint64_t>(1e38);
  const Array* array = Py_IS_TYPE(input, g_types.array) ? AsArray(input) : nullptr;
  if (array == nullptr || array->descriptor != result.descriptor) return false;
  if (array->size() < kSizeWorthTheFlags) return ReadsFinite(*array);
  internal::View view;
  FillView(*array, view);
  const Array* owner = OwnerOf(*array);
  if (owner == nullptr || owner->descriptor != array->descriptor ||
      g_memory->Tainted(ExtentOf(view)))
    return false;
  if (stretch.Knows(*owner)) return true;
  const Array* other = std::exchange(unknown, owner);
  return (other == nullptr || other == owner) && owner->size() <= 2 * array->size();
}

[[gnu::noinline]] bool IsLargeResultFinite(Function function, const Arguments& arguments,
                                           const Array& result) {
  const DType dtype = DTypeOf(result);
  const bool may_use_flags = function.raises_flags && arguments.keyword_names == nullptr &&
                             (dtype == DType::kFloat32 || dtype == DType::kFloat64) &&
                             !FlagsAreUp();
  Stretch& stretch = ExtendStretch();
  const Array* unknown = nullptr;
  const bool by_flags =
      may_use_flags && std::ranges::all_of(arguments.positional, [&](PyObject* input) {
        return MayBeKnownFinite(input, result, stretch, unknown);
      });
  if (const Array* read = by_flags ? unknown : &result) {
    PyThreadState* thread = PyEval_SaveThread();
    const bool finite = ReadsFinite(*read);
    PyEval_RestoreThread(thread);
    if (!finite) return false;
    if (read->owns_data()) stretch.Learn(*read);
  }
  if (result.owns_data()) stretch.Learn(result);
  return true;
}

}  // namespace

void SetQuietOpcode(uint8_t opcode) { g_quiet_opcodes[opcode] = true; }

bool FlagsAreUp() { return std::fetestexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO) != 0; }

void ForgetLarge(const Array& array) {
  std::ranges::replace(t_stretch.finite, array.data, nullptr);
}

bool IsUnremarkable(Function function, const Arguments& arguments, PyObject* result) {
  if (function.role > Role::kGathers || (function.flags & ~internal::kOpSelects) != 0) return false;
  if (!Py_IS_TYPE(result, g_types.array)) {
    return IsScalar(result) && IsFinite(ValueOf(result), DTypeOf(result));
  }
  const Array& array = *AsArray(result);
  internal::View view;
  FillView(array, view);
  const bool in_place = function.role == Role::kPointwise && arguments.keyword_names == nullptr &&
                        arguments.keywords == nullptr && !arguments.positional.empty() &&
                        arguments.positional.back() == result;
  if (in_place ? g_memory->Tainted(ExtentOf(view)) : !IsFresh(array)) return false;
  if (!(array.size() < kSizeWorthTheFlags ? g_recorder->IsFinite(view)
                                          : IsLargeResultFinite(function, arguments, array))) {
    return false;
  }
  if ((function.flags != 0 || function.role == Role::kGathers) && format::IsFloating(view.dtype)) {
    NoteCopy(array, g_recorder->CaptureStack(internal::StackKind::kScriptOnly));
  }
  return true;
}

}  // namespace opscope::numpy
