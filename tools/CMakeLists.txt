opscope_part(library_folder SOURCES library_folder.cc)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(opscope_library_folder PRIVATE OPSCOPE_BIN_TO_LIB="${bin_to_lib}")

add_subdirectory(live)
add_subdirectory(relay)
add_subdirectory(server)

add_executable(opscope_command
  child.cc command.cc debug.cc diff.cc export.cc info.cc main.cc new_run.cc ops.cc preload.cc
  profile.cc progress_line.cc recover.cc run.cc runs.cc tensorboard.cc view.cc why.cc)
add_subdirectory(shell)
set_target_properties(opscope_command PROPERTIES OUTPUT_NAME opscope)
target_link_libraries(opscope_command PRIVATE
  opscope_diff opscope_export opscope_launch opscope_live opscope_model opscope_profile_report
  opscope_report opscope_server CLI11::CLI11)
add_dependencies(opscope_command opscope opscope_engine)
opscope_install(opscope_command)

target_compile_definitions(opscope_command PRIVATE
  OPSCOPE_VERSION="${PROJECT_VERSION}" OPSCOPE_RUNTIME_NAME="$<TARGET_SONAME_FILE_NAME:opscope>")
# Parsing a command line needs no speed, and CLI11 takes long to optimise.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
