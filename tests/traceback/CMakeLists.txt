opscope_host(throwing_host SOURCES throwing_host.cc DEPENDS ${CMAKE_DL_LIBS})
opscope_host(own_interpreter_host SOURCES own_interpreter_host.cc)

# The same program, linked with opscope and as one that has never heard of it.
opscope_host(crashing_host SOURCES crashing_host.cc)
target_compile_definitions(crashing_host PRIVATE WITH_OPSCOPE)
add_executable(crashing_stranger crashing_host.cc)
target_link_libraries(crashing_stranger PRIVATE Threads::Threads)

add_library(throwing_plugin MODULE throwing_plugin.cc)
add_library(other_plugin MODULE throwing_plugin.cc)
target_compile_definitions(other_plugin PRIVATE Plugin=OtherPlugin)
add_library(early_handler MODULE early_handler.cc)

foreach(target crashing_stranger throwing_plugin other_plugin early_handler)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/hosts
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/hosts)
endforeach()
# Without optimisation, so that every function in the source has a frame.
foreach(target throwing_host own_interpreter_host crashing_host crashing_stranger throwing_plugin
               other_plugin)
  target_compile_options(${target} PRIVATE -g -O0)
endforeach()
