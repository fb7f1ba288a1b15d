add_executable(symbolize symbolize.cc)
target_link_libraries(symbolize PRIVATE opscope_symbols ${CMAKE_DL_LIBS})
set_target_properties(symbolize PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/hosts)
