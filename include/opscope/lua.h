// For hosts that embed Lua 5.4; link opscope::lua. While one of these calls runs, the script's
// frames, those of the coroutines that it resumes included, are in the stacks of recorded ops, of
// C++ exceptions and of crashes.
#pragma once

#include "opscope/traceback.h"

struct lua_State;

namespace opscope::lua {

// lua_pcall(state, argument_count, result_count, 0). The error value is left as the script raised
// it. `traceback`, if given, gets the error's native and Lua frames, or is emptied.
OPSCOPE_EXPORT int ProtectedCall(lua_State* state, int argument_count, int result_count,
                                 Traceback* traceback = nullptr);

// lua_resume(), likewise.
OPSCOPE_EXPORT int Resume(lua_State* coroutine, lua_State* from, int argument_count,
                          int* result_count, Traceback* traceback = nullptr);

}  // namespace opscope::lua
