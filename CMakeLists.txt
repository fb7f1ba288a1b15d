cmake_minimum_required(VERSION 3.22)
project(opscope VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A flight recorder for numerical programs")

option(BUILD_TESTING "Build the tests, examples and benchmarks" ON)
set(OPSCOPE_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(GNUInstallDirs)
include(cmake/Targets.cmake)
include(cmake/Install.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Python.cmake)

add_subdirectory(runtime)
add_subdirectory(interp_hooks)
add_subdirectory(reader)
add_subdirectory(tools)
add_subdirectory(python)
opscope_install_package()

if(BUILD_TESTING)
  enable_testing()
  add_custom_target(runtime_unit_tests)
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
