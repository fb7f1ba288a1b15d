pkg_search_module(lua IMPORTED_TARGET GLOBAL lua5.4 lua-5.4 lua54 lua>=5.4)
if(NOT lua_FOUND OR lua_VERSION VERSION_GREATER_EQUAL 5.5)
  message(STATUS "Lua 5.4 was not found, so there is no opscope::lua")
  return()
endif()

add_library(opscope_lua SHARED calls.cc entry.cc internals.cc interpreter.cc)
add_library(opscope::lua ALIAS opscope_lua)
# Lua's functions stay undefined, to be those of the host's Lua, whether that is shared or static.
target_include_directories(opscope_lua SYSTEM PRIVATE ${lua_INCLUDE_DIRS})
target_link_libraries(opscope_lua PUBLIC opscope::opscope PRIVATE opscope_frames)
target_link_options(opscope_lua PRIVATE LINKER:-z,nodelete,--exclude-libs,ALL
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/runtime/front/exports.map)
set_target_properties(opscope_lua PROPERTIES SOVERSION 0)
opscope_install(opscope_lua AS lua)
