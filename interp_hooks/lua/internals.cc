#include "interp_hooks/lua/internals.h"

#include <unwind.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace opscope::lua {
namespace {

// CallInfo::callstatus and CIST_FRESH, as in lstate.h of Lua 5.4.
constexpr size_t kCallStatusOffset = 62;
constexpr uint16_t kFreshCall = 1 << 2;

struct Probe {
  std::array<uintptr_t, 16> functions{};  // The innermost native frames'.
  size_t count = 0;
  bool flags_as_expected = false;
};

int RunProbe(lua_State* state) {
  Probe& probe = *static_cast<Probe*>(lua_touserdata(state, 1));
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* data) {
        Probe& probe = *static_cast<Probe*>(data);
        probe.functions[probe.count++] = _Unwind_GetRegionStart(frame);
        return probe.count < probe.functions.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &probe);
  lua_Debug inner;
  lua_Debug outer;
  probe.flags_as_expected = lua_getstack(state, 1, &inner) != 0 &&
                            lua_getstack(state, 2, &outer) != 0 && !StartsLoop(inner) &&
                            StartsLoop(outer);
  return 0;
}

// Calls the probe from Lua and from C. The loop is the outermost function that only the first has.
uintptr_t FindLoop() {
  lua_State* state = luaL_newstate();
  if (state == nullptr) return 0;
  Probe from_lua;
  Probe from_c;
  bool ran = luaL_loadstring(state, "local f, p = ...; (function() f(p) end)()") == LUA_OK;
  lua_pushcfunction(state, RunProbe);
  lua_pushlightuserdata(state, &from_lua);
  ran = ran && lua_pcall(state, 2, 0, 0) == LUA_OK;
  lua_pushcfunction(state, RunProbe);
  lua_pushlightuserdata(state, &from_c);
  ran = ran && lua_pcall(state, 1, 0, 0) == LUA_OK;
  lua_close(state);
  const auto loop =
      std::find_if(from_lua.functions.rbegin(), from_lua.functions.rend(), [&](uintptr_t function) {
        return function != 0 && std::ranges::count(from_c.functions, function) == 0;
      });
  return ran && from_lua.flags_as_expected && loop != from_lua.functions.rend() ? *loop : 0;
}

}  // namespace

uintptr_t InterpreterLoop() {
  static const uintptr_t kLoop = FindLoop();
  return kLoop;
}

bool StartsLoop(const lua_Debug& frame) {
  uint16_t status = 0;
  std::memcpy(&status, reinterpret_cast<const char*>(frame.i_ci) + kCallStatusOffset,
              sizeof status);
  return (status & kFreshCall) != 0;
}

}  // namespace opscope::lua
