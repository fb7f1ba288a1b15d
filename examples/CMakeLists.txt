if(TARGET opscope::python AND Python_Development.Embed_FOUND)
  add_subdirectory(solver)
  set_target_properties(solver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/hosts)
endif()
