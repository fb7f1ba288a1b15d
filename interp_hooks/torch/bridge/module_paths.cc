#include "interp_hooks/torch/bridge/module_paths.h"

#include <array>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "interp_hooks/cpython/interpreter.h"
#include "interp_hooks/torch/common/fork_safe_mutex.h"

namespace opscope::pytorch {
namespace {

using cpython::Ref;

constexpr size_t kMaxFrames = 256;

// Never released.
PyTypeObject* g_module_type = nullptr;
PyObject* g_call_code = nullptr;
PyObject* g_no_overrides = nullptr;

struct KnownModule {
  const internal::Name* path = nullptr;
  const PyObject* under = nullptr;  // The path holds while this is the outermost module called.
  PyObject* weak_reference = nullptr;
};

// Read without the GIL, under the mutex.
auto& g_known = *new std::unordered_map<const PyObject*, KnownModule>;

std::mutex& KnownMutex() { return ForkSafeMutex<KnownModule>(); }

const internal::Name* KnownPath(const PyObject* module, const PyObject* outermost) {
  const std::lock_guard lock(KnownMutex());
  const auto found = g_known.find(module);
  return found != g_known.end() && found->second.under == outermost ? found->second.path : nullptr;
}

PyObject* OnModuleFreed(PyObject* address, PyObject* weak_reference) {
  {
    const std::lock_guard lock(KnownMutex());
    g_known.erase(static_cast<const PyObject*>(PyLong_AsVoidPtr(address)));
  }
  Py_DECREF(weak_reference);
  Py_RETURN_NONE;
}

void SetPath(PyObject* module, const std::string& path, const PyObject* outermost) {
  const internal::Name* name = Recorder().Intern(path);
  static PyMethodDef on_freed = {"opscope_module_freed", OnModuleFreed, METH_O, nullptr};
  const Ref address(PyLong_FromVoidPtr(module));
  const Ref callback(address ? PyCFunction_New(&on_freed, address.get()) : nullptr);
  Ref weak_reference(callback ? PyWeakref_NewRef(module, callback.get()) : nullptr);
  if (!weak_reference) return PyErr_Clear();
  const std::lock_guard lock(KnownMutex());
  KnownModule& known = g_known[module];
  known.path = name;
  known.under = outermost;
  if (known.weak_reference == nullptr) known.weak_reference = weak_reference.release();
}

struct Member {
  Ref name;
  Ref value;
};

// The entries of _modules, _parameters or _buffers. A copy, since a finaliser may change them.
std::vector<Member> MembersOf(PyObject* module, const char* table) {
  const Ref attributes(PyObject_GenericGetDict(module, nullptr));
  if (!attributes) PyErr_Clear();
  PyObject* entries = attributes ? PyDict_GetItemString(attributes.get(), table) : nullptr;
  std::vector<Member> members;
  if (entries == nullptr || !PyDict_Check(entries)) return members;
  PyObject* name = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(entries, &position, &name, &value) != 0;) {
    if (value != Py_None) members.push_back({cpython::Share(name), cpython::Share(value)});
  }
  return members;
}

bool IsModule(PyObject* object) {
  return object != nullptr && PyObject_TypeCheck(object, g_module_type);
}

struct Descendant {
  Ref module;
  std::string prefix;  // "blocks.2.", or empty for the root.
};

// Breadth first, so a module that is registered twice gets its shortest path.
std::vector<Descendant> TreeOf(PyObject* root) {
  std::vector<Descendant> tree;
  tree.push_back({cpython::Share(root), ""});
  std::unordered_set<const PyObject*> seen = {root};
  for (size_t next = 0; next < tree.size(); ++next) {
    for (Member& child : MembersOf(tree[next].module.get(), "_modules")) {
      if (!IsModule(child.value.get()) || !seen.insert(child.value.get()).second) continue;
      std::string prefix = tree[next].prefix;
      // The wrapper that torch.compile() returns is no part of the user's model.
      if (const std::string name = cpython::Text(child.name.get()); name != "_orig_mod") {
        prefix += name + ".";
      }
      tree.push_back({std::move(child.value), std::move(prefix)});
    }
  }
  return tree;
}

void WatchState(const Descendant& owner, const char* table, internal::Sink sink) {
  for (const Member& tensor : MembersOf(owner.module.get(), table)) {
    const Ref address = cpython::OptionalAttribute(tensor.value.get(), "_cdata");
    if (!address || !PyLong_Check(address.get())) continue;
    g_adapter->watch(PyLong_AsVoidPtr(address.get()), sink,
                     Recorder().Intern(owner.prefix + cpython::Text(tensor.name.get())));
  }
}

void Adopt(const std::vector<Descendant>& tree, const PyObject* outermost) {
  for (const auto& [module, prefix] : tree) {
    const std::string path =
        prefix.empty() ? Py_TYPE(module.get())->tp_name : prefix.substr(0, prefix.size() - 1);
    SetPath(module.get(), path, outermost);
  }
  if (g_adapter == nullptr) return;
  // Even reading _cdata goes through __torch_function__.
  const Ref scope(PyObject_CallNoArgs(g_no_overrides));
  if (!scope || !Ref(PyObject_CallMethod(scope.get(), "__enter__", nullptr))) return PyErr_Clear();
  for (const Descendant& owner : tree) {
    WatchState(owner, "_parameters", internal::Sink::kParameter);
    WatchState(owner, "_buffers", internal::Sink::kBuffer);
  }
  const Ref left(PyObject_CallMethod(scope.get(), "__exit__", "OOO", Py_None, Py_None, Py_None));
}

// The root is the outermost running method's module that contains `module`. That method may be
// generate() or training_step() as well as __call__().
void NameModule(PyObject* module, const PyObject* outermost) {
  std::array<PyObject*, kMaxFrames> selves;
  const size_t count = cpython::FirstArguments(nullptr, selves.data(), selves.size());
  std::unordered_set<const PyObject*> tried;
  for (size_t i = count; i-- > 0;) {
    PyObject* self = selves[i];
    if (self != nullptr && PyCell_Check(self)) self = PyCell_GET(self);
    if (!IsModule(self) || !tried.insert(self).second) continue;
    const std::vector<Descendant> tree = TreeOf(self);
    for (const Descendant& descendant : tree) {
      if (descendant.module.get() == module) return Adopt(tree, outermost);
    }
  }
}

}  // namespace

void FollowModules(PyObject* module_type, PyObject* call_code, PyObject* no_overrides) {
  g_module_type = reinterpret_cast<PyTypeObject*>(Py_NewRef(module_type));
  g_no_overrides = Py_NewRef(no_overrides);
  g_call_code = Py_NewRef(call_code);
}

const internal::Name* CurrentModulePath() {
  std::array<PyObject*, kMaxFrames> called;
  const size_t count = cpython::FirstArguments(g_call_code, called.data(), called.size());
  if (count == 0) return nullptr;
  PyObject* const module = called[0];
  const PyObject* const outermost = called[count - 1];
  if (const internal::Name* path = KnownPath(module, outermost)) return path;

  const PyGILState_STATE gil = PyGILState_Ensure();
  PyObject* pending = cpython::TakeException();
  try {
    NameModule(module, outermost);
  } catch (const std::bad_alloc&) {
    // The op goes without a path.
  }
  PyErr_Clear();
  if (pending != nullptr) cpython::RestoreException(pending);
  PyGILState_Release(gil);
  return KnownPath(module, outermost);
}

void ForgetModulePaths() {
  const std::lock_guard lock(KnownMutex());
  for (auto& [module, known] : g_known) known.under = nullptr;
}

}  // namespace opscope::pytorch
