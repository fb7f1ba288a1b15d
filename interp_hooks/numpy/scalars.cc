// Arithmetic on scalars bypasses the ufuncs. It is recorded only if its result is not finite.
#include <array>
#include <utility>

#include "interp_hooks/numpy/hooks.h"
#include "interp_hooks/numpy/trampolines.h"

namespace opscope::numpy {
namespace {

constexpr size_t kMostTypes = 20;
constexpr size_t kMostFloatingTypes = 6;

bool IsNumber(PyObject* object) {
  if (Py_IS_TYPE(object, g_types.array)) return false;
  return PyLong_Check(object) || IsScalar(object) || PyFloat_Check(object) ||
         PyComplex_Check(object);
}

// Whether an operand is an infinity, and none that the judge takes for more than a mark.
bool ReadsOnlyMarks(PyObject* left, PyObject* right) {
  bool found = false;
  for (PyObject* operand : {left, right}) {
    if (operand == nullptr || !IsScalar(operand)) continue;
    const DType dtype = DTypeOf(operand);
    if (!IsInfinite(ValueOf(operand), dtype)) continue;
    if (g_memory->Holds(internal::ExtentOf(ValueOf(operand), dtype)) == internal::Holding::kOthers)
      return false;
    found = true;
  }
  return found;
}

template <typename Call>
[[gnu::noinline]] PyObject* Compute(Function function, PyObject* left, PyObject* right, Call call) {
  PyObject* result = Unobserved(call);
  if (result != nullptr && IsScalar(result) && !IsFinite(ValueOf(result), DTypeOf(result))) {
    if (IsInfinite(ValueOf(result), DTypeOf(result)) && ReadsOnlyMarks(left, right) &&
        HasMovedManyMarks())
      return result;
    const std::array operands = {left, right};
    RecordCall(function, {.positional = {operands.data(), right != nullptr ? 2U : 1U}}, result, 0);
  }
  return result;
}

PyObject* Unary(unaryfunc original, Function function, PyObject* operand) {
  return Compute(function, operand, nullptr, [=] { return original(operand); });
}

// With an array, the work goes on to a ufunc, which may reuse a temporary only if it finds no
// foreign frame above it. So that case must stay a tail call.
PyObject* Binary(binaryfunc original, Function function, PyObject* left, PyObject* right) {
  if (!IsNumber(left) || !IsNumber(right)) return original(left, right);
  return Compute(function, left, right, [=] { return original(left, right); });
}

PyObject* Power(ternaryfunc original, Function function, PyObject* left, PyObject* right,
                PyObject* modulus) {
  if (!IsNumber(left) || !IsNumber(right)) return original(left, right, modulus);
  return Compute(function, left, right, [=] { return original(left, right, modulus); });
}

PyObject* Convert(unaryfunc original, Function function, PyObject* self) {
  return Observe(function, {self}, [&] { return original(self); });
}

// Also within an observed call, so it is no trampoline.
struct Freer {
  PyTypeObject* type;
  destructor original;
};
std::array<Freer, kMostFloatingTypes> g_freers;
size_t g_freer_count = 0;

template <size_t kIndex>
void FreeScalar(PyObject* self) {
  if (internal::IsRecording() && Py_IS_TYPE(self, g_freers[kIndex].type) &&
      !IsFinite(ValueOf(self), DTypeOf(self))) {
    g_memory->Forget(internal::ExtentOf(ValueOf(self), DTypeOf(self)));
  }
  g_freers[kIndex].original(self);
}

bool HookFree(PyTypeObject* type) {
  constexpr std::array<destructor, kMostFloatingTypes> kEntries = {
      FreeScalar<0>, FreeScalar<1>, FreeScalar<2>, FreeScalar<3>, FreeScalar<4>, FreeScalar<5>};
  if (g_freer_count == kEntries.size()) return false;
  g_freers[g_freer_count] = {type, std::exchange(type->tp_dealloc, kEntries[g_freer_count])};
  ++g_freer_count;
  return true;
}

}  // namespace

bool HookArithmetic(PyTypeObject* type, bool floating) {
  using Unaries = Trampolines<Unary, 3 * kMostFloatingTypes>;
  using Binaries = Trampolines<Binary, 6 * kMostTypes>;
  const auto named = [](const char* name) {
    return Function{g_recorder->Intern(name), Role::kPointwise};
  };
  PyNumberMethods& slots = *type->tp_as_number;
  // An integer's slots also serve where the other operand is a float.
  const bool patched = Binaries::Patch(slots.nb_add, named("add")) &&
                       Binaries::Patch(slots.nb_subtract, named("subtract")) &&
                       Binaries::Patch(slots.nb_multiply, named("multiply")) &&
                       Binaries::Patch(slots.nb_true_divide, named("divide")) &&
                       Binaries::Patch(slots.nb_floor_divide, named("floor_divide")) &&
                       Binaries::Patch(slots.nb_remainder, named("remainder")) &&
                       Trampolines<Power, kMostTypes>::Patch(slots.nb_power, named("power"));
  if (!patched || !floating) return patched;
  return Unaries::Patch(slots.nb_negative, named("negative")) &&
         Unaries::Patch(slots.nb_positive, named("positive")) &&
         Unaries::Patch(slots.nb_absolute, named("absolute")) && HookFree(type);
}

bool HookConversions(PyTypeObject* type) {
  using Conversions = Trampolines<Convert, 3 * (kMostFloatingTypes + 1)>;
  const auto named = [](const char* name, Role role = Role::kPresents) {
    return Function{g_recorder->Intern(name), role};
  };
  return Conversions::Patch(type->tp_str, named("str")) &&
         Conversions::Patch(type->tp_repr, named("repr")) &&
         Conversions::Patch(type->tp_as_number->nb_float, named("float", Role::kConverts));
}

}  // namespace opscope::numpy
