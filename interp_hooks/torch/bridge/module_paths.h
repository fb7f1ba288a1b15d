// Names the nn.Module that a thread is in by reading that thread's frames. Nothing is patched and
// no bytecode runs, so torch.compile, torch.fx, debuggers and tracebacks see no difference.
#pragma once

#include "interp_hooks/torch/bridge/bridge.h"

namespace opscope::pytorch {

// `call_code` is that of Module.__call__; `no_overrides` is the class DisableTorchFunction.
void FollowModules(PyObject* module_type, PyObject* call_code, PyObject* no_overrides);

// A ModuleFinder. When it first meets a model, it has the adapter watch that model's state.
const internal::Name* CurrentModulePath();

// Makes it look at every model anew, whose tensors may have been replaced since.
void ForgetModulePaths();

}  // namespace opscope::pytorch
