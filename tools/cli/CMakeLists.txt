add_executable(opscope_command
  debug.cc diff.cc export.cc info.cc main.cc ops.cc profile.cc recover.cc run.cc runs.cc
  tensorboard.cc view.cc why.cc)
set_target_properties(opscope_command PROPERTIES OUTPUT_NAME opscope)
target_link_libraries(opscope_command PRIVATE opscope_viewer CLI11::CLI11)
target_compile_definitions(opscope_command PRIVATE OPSCOPE_VERSION="${PROJECT_VERSION}")
add_dependencies(opscope_command opscope_engine)
opscope_install(opscope_command)
