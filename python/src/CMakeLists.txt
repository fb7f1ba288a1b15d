# Linked by its file, because the target opscope::python also brings what only a host may have:
# libpython and the wrapping of its functions.
opscope_python_extension(_native
  SOURCES boundary.cc breaks.cc module.cc proxies.cc recording.cc safe_point.cc tracebacks.cc
          values.cc
  DEPENDS opscope_copy $<TARGET_LINKER_FILE:opscope_python>)
add_dependencies(opscope_module_native opscope_python)

# The tests build this folder for other versions of Python too, without the reader.
if(TARGET opscope_provider)
  add_subdirectory(reader)
endif()
