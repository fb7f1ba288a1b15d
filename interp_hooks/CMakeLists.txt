if(Python_Development.Module_FOUND)
  add_subdirectory(cpython)
endif()
