// The target opscope::python links a host with --wrap for each of these functions, so that opscope
// learns when Python is up without a call from the host.
#include "interp_hooks/cpython/compat.h"
#include "interp_hooks/cpython/interpreter.h"
#include "opscope/internal/handles.h"

namespace opscope::cpython {
namespace {

void AfterInitialize() {
  if (internal::IsRecording()) WarnIfUnsupported();
  if (!IsBuiltForThisPython() || !HoldsGil()) return;
  Attach();
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" OPSCOPE_EXPORT void __wrap_Py_Initialize() {
  Py_Initialize();
  AfterInitialize();
}

extern "C" OPSCOPE_EXPORT void __wrap_Py_InitializeEx(int install_signal_handlers) {
  Py_InitializeEx(install_signal_handlers);
  AfterInitialize();
}

extern "C" OPSCOPE_EXPORT PyStatus __wrap_Py_InitializeFromConfig(const PyConfig* config) {
  const PyStatus status = Py_InitializeFromConfig(config);
  if (PyStatus_Exception(status) == 0) AfterInitialize();
  return status;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace opscope::cpython
