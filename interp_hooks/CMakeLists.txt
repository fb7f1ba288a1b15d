if(Python_Development.Module_FOUND)
  add_subdirectory(cpython)
endif()
add_subdirectory(lua)
