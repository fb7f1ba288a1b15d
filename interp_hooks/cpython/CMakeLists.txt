# One library for each version of Python. A host and the Python package find the same one by its
# name, so the interpreter is registered once. Python's own symbols come from the program.
add_library(opscope_python SHARED
  code_registry.cc embedding.cc interpreter.cc location.cc object.cc)
add_library(opscope::python ALIAS opscope_python)
set_target_properties(opscope_python PROPERTIES OUTPUT_NAME opscope_${Python_SOABI}
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(opscope_python PRIVATE ${OPSCOPE_SOURCE_DIR})
target_link_libraries(opscope_python PUBLIC opscope::opscope PRIVATE Python::Module)
target_link_options(opscope_python
  PRIVATE LINKER:-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  INTERFACE LINKER:--wrap=Py_Initialize,--wrap=Py_InitializeEx,--wrap=Py_InitializeFromConfig)
if(TARGET Python::Python)
  target_link_libraries(opscope_python INTERFACE $<BUILD_INTERFACE:Python::Python>)
endif()
opscope_keep_linked(opscope_python)
opscope_install(opscope_python AS python)
