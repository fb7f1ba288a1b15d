// Plain arithmetic on finite numbers raises a flag if its result is not finite, so a large result
// need not be read. Compiled code may write into an array unseen, so some results are read anyway.
#include "interp_hooks/numpy/watch.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cfenv>

#include "runtime/core/op_traits.h"

namespace opscope::numpy {
namespace {

constexpr int64_t kSizeWorthTheFlags = 1 << 15;
constexpr uint64_t kResultsPerReading = 31;

// The memory of large arrays that were finite when they were last written or read.
constinit std::array<std::atomic<const char*>, 256> g_tested{};
constinit thread_local uint64_t t_large_results = 0;

std::atomic<const char*>& EntryOf(const Array& owner) {
  return g_tested[reinterpret_cast<uintptr_t>(owner.data) * 0x9E3779B97F4A7C15 >> 56];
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

// A number that no cast to float32 turns into an infinity counts, and arrays of the result's type.
bool IsKnownFinite(PyObject* input, const Array& result) {
  if (PyLong_CheckExact(input)) {
    int overflow = 0;
    PyLong_AsLongLongAndOverflow(input, &overflow);
    return overflow == 0;
  }
  if (PyFloat_Check(input)) {
    return std::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(input)) << 1 < std::bit_cast<uint64_t>(1e38)
                                                                        << 1;
  }
  const Array* array = Py_IS_TYPE(input, g_types.array) ? AsArray(input) : nullptr;
  if (array == nullptr || array->descriptor != result.descriptor) return false;
  if (array->size() < kSizeWorthTheFlags) return ReadsFinite(*array);
  internal::View view;
  FillView(*array, view);
  if (g_memory->Tainted(ExtentOf(view))) return false;
  const Array* owner = OwnerOf(*array);
  if (owner == nullptr || owner->descriptor != array->descriptor) return false;
  if (EntryOf(*owner).load(std::memory_order_relaxed) == owner->data) return true;
  if (owner->size() > 2 * array->size() || !ReadsFinite(*owner)) return false;
  EntryOf(*owner).store(owner->data, std::memory_order_relaxed);
  return true;
}

[[gnu::noinline]] bool IsLargeResultFinite(Function function, const Arguments& arguments,
                                           const Array& result) {
  const DType dtype = DTypeOf(result);
  const bool by_flags =
      function.raises_flags && (dtype == DType::kFloat32 || dtype == DType::kFloat64) &&
      arguments.keyword_names == nullptr && ++t_large_results % kResultsPerReading != 0 &&
      !FlagsAreUp() && std::ranges::all_of(arguments.positional, [&](PyObject* input) {
        return IsKnownFinite(input, result);
      });
  if (!by_flags) {
    PyThreadState* thread = PyEval_SaveThread();
    const bool finite = ReadsFinite(result);
    PyEval_RestoreThread(thread);
    if (!finite) return false;
  }
  if (result.owns_data()) EntryOf(result).store(result.data, std::memory_order_relaxed);
  return true;
}

}  // namespace

bool FlagsAreUp() { return std::fetestexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO) != 0; }

void ForgetTest(const Array& array) {
  std::atomic<const char*>& entry = EntryOf(array);
  if (entry.load(std::memory_order_relaxed) == array.data)
    entry.store(nullptr, std::memory_order_relaxed);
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
