// A cup of coffee cools by a law that a Lua script gives.
//
//   OPSCOPE_DIR=runs cooling law.lua; opscope why runs
#include <opscope/lua.h>
#include <opscope/opscope.h>

#include <cmath>
#include <iostream>
#include <lua.hpp>

namespace kernels {

// power(x, y), for scripts.
int Power(lua_State* state) {
  const double base = luaL_checknumber(state, 1);
  const double exponent = luaL_checknumber(state, 2);
  const double result = std::pow(base, exponent);
  opscope::Record("Power", {base, exponent}, {result});
  lua_pushnumber(state, result);
  return 1;
}

}  // namespace kernels

// Calls the function on top of the stack, below its arguments, and prints its error if it has one.
bool Call(lua_State* state, int arguments, int results) {
  opscope::Traceback traceback;
  if (opscope::lua::ProtectedCall(state, arguments, results, &traceback) == LUA_OK) return true;
  std::cerr << traceback;
  return false;
}

bool Simulate(lua_State* state) {
  double temperature = 90;
  for (int minute = 0; minute < 60; minute += 5) {
    lua_getglobal(state, "loss");
    lua_pushnumber(state, temperature);
    if (!Call(state, 1, 1)) return false;
    const double loss = lua_tonumber(state, -1);
    lua_pop(state, 1);
    if (!opscope::Check("loss", loss)) return false;
    temperature -= 5 * loss;
    std::cout << "minute " << minute + 5 << ": " << temperature << " degrees\n";
  }
  return true;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: cooling SCRIPT\n";
    return 2;
  }
  opscope::HideFrames("kernels");  // So that the blame goes to the script that called one.
  lua_State* state = luaL_newstate();
  luaL_openlibs(state);
  lua_register(state, "power", kernels::Power);
  const bool loaded = luaL_loadfile(state, argv[1]) == LUA_OK;
  if (!loaded) std::cerr << lua_tostring(state, -1) << '\n';
  const bool finished = loaded && Call(state, 0, 0) && Simulate(state);
  lua_close(state);
  return finished ? 0 : 1;
}
