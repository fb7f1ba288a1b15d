// Ufuncs, dispatchers and built-in functions each hold a pointer to the code that calls them.
#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "interp_hooks/numpy/hooks.h"

namespace opscope::numpy {
namespace {

using cpython::OptionalAttribute;
using cpython::Ref;

struct Hooked {
  PyObject* object;
  vectorcallfunc original;
  Function function;  // Described at its first call: a dispatcher gets its name after it is made.
  std::vector<std::pair<const char*, const internal::Name*>> methods;
};

constinit cpython::MutexWithoutGil g_hooked_mutex;
// Never destroyed, since threads may call NumPy while the process exits.
auto& g_hooked = *new std::unordered_map<PyObject*, Hooked>;
// Those that have been described, and so change no more.
constinit std::array<std::atomic<const Hooked*>, 1024> g_described{};
PyObject* g_roles = nullptr;

vectorcallfunc* CallSlotOf(PyObject* function) {
  const PyTypeObject* type = Py_TYPE(function);
  if ((type->tp_flags & Py_TPFLAGS_HAVE_VECTORCALL) == 0) return nullptr;
  return reinterpret_cast<vectorcallfunc*>(reinterpret_cast<char*>(function) +
                                           type->tp_vectorcall_offset);
}

std::string TextOf(PyObject* object, const char* attribute) {
  const Ref value = OptionalAttribute(object, attribute);
  const char* text = value && PyUnicode_Check(value.get()) ? PyUnicode_AsUTF8(value.get()) : "";
  if (text == nullptr) PyErr_Clear();
  return text != nullptr ? text : "";
}

// As it is written after "np.".
std::string NameOf(PyObject* function) {
  const std::string module = TextOf(function, "__module__");
  const bool in_package = module.starts_with("numpy.") && module.find("._") == std::string::npos;
  return (in_package ? module.substr(module.find('.') + 1) + "." : "") +
         TextOf(function, "__name__");
}

Function Describe(PyObject* function) {
  const std::string name = NameOf(function);
  PyObject* listed = PyDict_GetItemString(g_roles, name.c_str());
  Function described =
      FunctionWith(g_recorder->Intern(name), listed != nullptr ? PyLong_AsLong(listed) : 0);
  if (OptionalAttribute(function, "signature").get() == Py_None) {
    described.role = Role::kPointwise;  // A ufunc without core dimensions.
  }
  return described;
}

PyObject* CallObserved(const Hooked& hooked, PyObject* const* values, size_t count,
                       PyObject* names) {
  const Arguments arguments = {
      .positional = {values, static_cast<size_t>(PyVectorcall_NARGS(count))},
      .keyword_names = names};
  return Observe(hooked.function, arguments,
                 [&] { return hooked.original(hooked.object, values, count, names); });
}

PyObject* Call(PyObject* function, PyObject* const* values, size_t count, PyObject* names) {
  auto& cached = g_described[reinterpret_cast<uintptr_t>(function) * 0x9E3779B97F4A7C15 >> 54];
  const Hooked* known = cached.load(std::memory_order_acquire);
  const bool observes = ShouldObserve();
  if (known == nullptr || known->object != function) {
    Hooked& hooked =
        Locked(g_hooked_mutex, [&]() -> Hooked& { return g_hooked.find(function)->second; });
    const auto is_described = [&] { return hooked.function.name != nullptr; };
    if (!Locked(g_hooked_mutex, is_described)) {
      if (!observes) return hooked.original(function, values, count, names);
      const Function described = Describe(function);
      Locked(g_hooked_mutex, [&] {
        if (!is_described()) hooked.function = described;
      });
    }
    cached.store(known = &hooked, std::memory_order_release);
  }
  return observes ? CallObserved(*known, values, count, names)
                  : known->original(function, values, count, names);
}

PyCFunction g_plain_implement = nullptr;

// Before NumPy 1.25, each dispatched function is one in Python that calls
// implement_array_function(implementation, public_api, relevant_args, args, kwargs).
PyObject* Implement(PyObject* module, PyObject* values) {
  const auto call = [&] { return g_plain_implement(module, values); };
  if (!ShouldObserve() || PyTuple_GET_SIZE(values) != 5) return call();
  PyObject* function = PyTuple_GET_ITEM(values, 1);
  PyObject* positional = PyTuple_GET_ITEM(values, 3);
  PyObject* keywords = PyTuple_GET_ITEM(values, 4);
  if (!PyTuple_Check(positional) || !PyDict_Check(keywords)) return call();
  Function described = Locked(g_hooked_mutex, [&] {
    const auto [entry, is_new] = g_hooked.try_emplace(function);
    if (is_new) Py_INCREF(function);
    return entry->second.function;
  });
  if (described.name == nullptr) {
    described = Describe(function);
    Locked(g_hooked_mutex, [&] { g_hooked[function].function = described; });
  }
  const auto count = static_cast<size_t>(PyTuple_GET_SIZE(positional));
  return Observe(described,
                 {.positional = {PySequence_Fast_ITEMS(positional), count}, .keywords = keywords},
                 call);
}

// Replaces a function that makes callables by one that also hooks them.
template <int kId, typename... Parameters>
void HookFactory(PyObject* (*&slot)(Parameters...)) {
  static PyObject* (*const original)(Parameters...) = slot;
  slot = [](Parameters... parameters) {
    PyObject* made = original(parameters...);
    if (made != nullptr) HookFunction(made);
    return made;
  };
}

// All begin with the parameters of PyUFunc_FromFuncAndData.
template <int kIndex, typename... More>
void HookUfuncFactory(void** table) {
  auto factory =
      reinterpret_cast<PyObject* (*)(void*, void*, const char*, int, int, int, int, const char*,
                                     const char*, int, More...)>(table[kIndex]);
  HookFactory<kIndex>(factory);
  table[kIndex] = reinterpret_cast<void*>(factory);
}

}  // namespace

bool OperatorsCanBeSeen(PyObject* add, PyObject* left, PyObject* right) {
  vectorcallfunc* slot = CallSlotOf(add);
  if (slot == nullptr || *slot == nullptr) return false;
  static vectorcallfunc original;
  static bool seen;
  seen = false;
  original = std::exchange(
      *slot, [](PyObject* self, PyObject* const* values, size_t count, PyObject* names) {
        seen = true;
        return original(self, values, count, names);
      });
  const Ref sum(PyNumber_Add(left, right));
  *slot = original;
  if (!sum) PyErr_Clear();
  return seen;
}

void SetRoles(PyObject* roles) { g_roles = Py_NewRef(roles); }

bool HookFunction(PyObject* function) {
  vectorcallfunc* slot = CallSlotOf(function);
  if (slot == nullptr || *slot == nullptr) return false;
  if (Locked(g_hooked_mutex, [&] {
        return g_hooked.try_emplace(function, Hooked{function, *slot}).second;
      })) {
    Py_INCREF(function);  // Its address is the key.
    *slot = Call;
    // The interpreter goes straight to a built-in function's C pointer, unless it has an unusual
    // flag. This one means nothing here. The pointer itself must stay: it is the function's hash.
    if (PyCFunction_Check(function)) {
      reinterpret_cast<PyCFunctionObject*>(function)->m_ml->ml_flags |= METH_COEXIST;
    }
  }
  return true;
}

void HookLaterUfuncs(void** table) {
  HookUfuncFactory<1>(table);                           // PyUFunc_FromFuncAndData
  HookUfuncFactory<31, const char*>(table);             // ...AndSignature
  HookUfuncFactory<42, const char*, PyObject*>(table);  // ...AndIdentity
}

bool HookDispatch(PyObject* dispatcher) {
  if (PyType_Check(dispatcher)) {
    HookFactory<0>(reinterpret_cast<PyTypeObject*>(dispatcher)->tp_new);
    return true;
  }
  if (!PyCFunction_Check(dispatcher) || PyCFunction_GET_FLAGS(dispatcher) != METH_VARARGS)
    return false;
  g_plain_implement =
      std::exchange(reinterpret_cast<PyCFunctionObject*>(dispatcher)->m_ml->ml_meth, Implement);
  return true;
}

const internal::Name* NameOfMethod(PyObject* ufunc, const char* method) {
  const internal::Name* name = nullptr;
  Hooked* hooked = Locked(g_hooked_mutex, [&]() -> Hooked* {
    const auto found = g_hooked.find(ufunc);
    if (found == g_hooked.end()) return nullptr;
    for (const auto& [known, its_name] : found->second.methods) {
      if (known == method) name = its_name;
    }
    return &found->second;
  });
  if (hooked == nullptr || name != nullptr) return name;
  name = g_recorder->Intern(NameOf(ufunc) + "." + method);
  Locked(g_hooked_mutex, [&] { hooked->methods.emplace_back(method, name); });
  return name;
}

}  // namespace opscope::numpy
