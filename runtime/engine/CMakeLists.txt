opscope_part(session
  SOURCES break_actions.cc break_filter.cc breakpoints.cc config.cc definer.cc fault_text.cc
          graphs.cc names.cc run_folder.cc session.cc sessions.cc thread_breaks.cc thread_graphs.cc
          thread_recorder.cc value_store.cc
  DEPENDS opscope_condition opscope_launch opscope_lineage opscope_link opscope_stack opscope_tensor
          opscope_traceback opscope_writer PkgConfig::re2)

add_library(opscope_engine SHARED recorder.cc)
# libunwind defines _Unwind_* too, and exceptions abort if they reach its versions: libgcc is first.
target_link_libraries(opscope_engine PRIVATE -Wl,--no-as-needed gcc_s -Wl,--as-needed opscope_session)
target_link_options(opscope_engine PRIVATE LINKER:-z,nodelete,--no-undefined)
opscope_exports(opscope_engine exports.map)
opscope_install(opscope_engine)
