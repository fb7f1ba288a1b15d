#pragma once

namespace opscope::lua {

// Makes Lua's frames part of stacks. Cheap after the first call.
void RegisterInterpreter();

}  // namespace opscope::lua
