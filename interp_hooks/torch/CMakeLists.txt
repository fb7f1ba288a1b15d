# The adapter has to be compiled against the PyTorch that it will run with, so it ships as source.
set(installed ${CMAKE_INSTALL_DATADIR}/opscope/torch)
add_library(opscope_torch INTERFACE)
add_library(opscope::torch ALIAS opscope_torch)
target_sources(opscope_torch INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/adapter.cc>
                                       $<INSTALL_INTERFACE:${installed}/adapter.cc>)
target_link_libraries(opscope_torch INTERFACE opscope::opscope ${CMAKE_DL_LIBS})
opscope_install(opscope_torch AS torch)
install(FILES adapter.cc DESTINATION ${installed})
install(DIRECTORY adapter common DESTINATION ${installed})

if(Python_Development.Module_FOUND)
  opscope_python_extension(_torch_bridge
    SOURCES bridge/fallback.cc bridge/module.cc bridge/module_paths.cc
    DEPENDS $<TARGET_LINKER_FILE:opscope_python>)
  add_dependencies(opscope_module_torch_bridge opscope_python)
  set_target_properties(opscope_module_torch_bridge PROPERTIES
                        BUILD_RPATH $<TARGET_FILE_DIR:opscope_python>)
endif()
