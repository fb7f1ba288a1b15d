// The ways into NumPy. Each is patched in place, so no object is replaced and no Python frame is
// added: identity, pickling, signatures and the lines that warnings name all stay as they were.
// Those that return bool say whether they could.
#pragma once

#include "interp_hooks/numpy/observe.h"

namespace opscope::numpy {

// functions.cc: ufuncs, the dispatchers that stand for most other functions, and np.array.

// Whether `left + right` can be seen by patching the ufunc `add`.
bool OperatorsCanBeSeen(PyObject* add, PyObject* left, PyObject* right);
// Takes the Traits of each function, by name, that does not merely compute.
void SetRoles(PyObject* roles);
bool HookFunction(PyObject* function);
// The ufuncs that extensions make from now on, through the table `_UFUNC_API`.
void HookLaterUfuncs(void** table);
// Takes the type of dispatchers, for those made from now on, or the one function that stood for
// them all before NumPy 1.25.
bool HookDispatch(PyObject* dispatcher);
// Such as "add.reduce"; null if the ufunc is not hooked.
const internal::Name* NameOfMethod(PyObject* ufunc, const char* method);

// allocator.cc: takes the table `_ARRAY_API`.
bool HookAllocator(void** table);

// methods.cc: methods written in C.
bool HookMethod(PyObject* method, Function function);
bool HookUfuncMethod(PyObject* method, Traits traits);
bool HideConstructor(PyTypeObject* type);  // What it calls is then not recorded.

// indexing.cc: a[key], a[key] = value, iteration, and the end of an array's life.
void HookIndexing();

// scalars.cc: arithmetic on a type of scalar, and the ways from it, or an array, to text and
// floats.
bool HookArithmetic(PyTypeObject* type, bool floating);
bool HookConversions(PyTypeObject* type);

}  // namespace opscope::numpy
