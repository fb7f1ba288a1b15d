// The two things that Lua's interface does not tell. Both are found out by running a probe, so
// they hold for a stripped library, and a Lua that differs is noticed.
#pragma once

#include <cstdint>
#include <lua.hpp>

namespace opscope::lua {

// Where luaV_execute(), the interpreter loop, starts. 0 if the probe failed.
uintptr_t InterpreterLoop();

// Whether a new run of the loop began with this frame. Only if InterpreterLoop() is known.
bool StartsLoop(const lua_Debug& frame);

}  // namespace opscope::lua
