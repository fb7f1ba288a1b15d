# Built once for each version of Python.
opscope_host(python_host SOURCES ${CMAKE_CURRENT_LIST_DIR}/python_host.cc DEPENDS opscope::python)

# An extension that has never heard of opscope.
Python_add_library(thrower_module MODULE WITH_SOABI ${CMAKE_CURRENT_LIST_DIR}/thrower.cc)
set_target_properties(thrower_module PROPERTIES OUTPUT_NAME thrower
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/hosts)
target_compile_options(thrower_module PRIVATE -g)
