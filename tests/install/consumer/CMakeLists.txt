# A user's project. test_install.py copies it out of the checkout.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(opscope 0.1 REQUIRED)
find_package(PkgConfig REQUIRED)
add_compile_options(-g -Wall -Wextra -Wpedantic -Werror)
add_link_options(LINKER:--as-needed)

add_executable(by_find_package records.cc)
target_link_libraries(by_find_package PRIVATE opscope::opscope)

pkg_check_modules(pc REQUIRED IMPORTED_TARGET opscope)
add_executable(by_pkg_check_modules records.cc)
target_link_libraries(by_pkg_check_modules PRIVATE PkgConfig::pc)

# Programs that call nothing of what they link.
foreach(part IN LISTS PARTS)
  add_executable(links_${part} empty.cc)
  target_link_libraries(links_${part} PRIVATE opscope::${part})
endforeach()
pkg_check_modules(lua REQUIRED IMPORTED_TARGET lua5.4)
target_link_libraries(links_lua PRIVATE PkgConfig::lua)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Embed)
target_link_libraries(links_python PRIVATE Python::Python)
