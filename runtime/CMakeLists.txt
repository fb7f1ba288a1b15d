# Each folder depends only on those above it.
add_subdirectory(core)
add_subdirectory(judge)
add_subdirectory(recording)
add_subdirectory(front)
add_subdirectory(launch)
add_subdirectory(link)
add_subdirectory(stack)
add_subdirectory(traps)

add_library(opscope_engine SHARED)
target_sources(opscope_engine
  PRIVATE traceback/alternate_stack.cc traceback/crash.cc traceback/crash_stack.cc
          traceback/exits.cc traceback/failure_file.cc traceback/imports.cc traceback/last_words.cc
          traceback/presenter.cc traceback/script_errors.cc traceback/signals.cc
          traceback/survivor.cc traceback/terminate.cc
          traceback/throws.cc traceback/tracebacks.cc engine/break_actions.cc engine/break_filter.cc
          engine/breakpoints.cc engine/calls.cc engine/command_line.cc engine/config.cc
          engine/control.cc engine/device_queue.cc engine/thread_facts.cc
          engine/openmp.cc engine/origin_values.cc engine/definer.cc engine/fault_text.cc
          engine/graphs.cc engine/names.cc engine/recorder.cc engine/run_folder.cc engine/session.cc
          engine/sessions.cc engine/thread_breaks.cc engine/thread_graphs.cc
          engine/thread_recorder.cc engine/thread_ring.cc engine/thread_watch.cc
          engine/value_store.cc engine/watch.cc)
# A replacement must reach the real function, and a function's address may be the host's own stub.
target_compile_options(opscope_engine PRIVATE -fplt)
# libunwind defines _Unwind_* too, and exceptions abort if they reach its versions: libgcc is first.
target_link_libraries(opscope_engine PRIVATE -Wl,--no-as-needed gcc_s -Wl,--as-needed
  opscope_condition opscope_judge opscope_launch opscope_link opscope_recording opscope_stack
  opscope_tensor ${CMAKE_DL_LIBS})
target_link_options(opscope_engine PRIVATE LINKER:-z,nodelete,--no-undefined)
opscope_exports(opscope_engine engine/exports.map)
opscope_install(opscope_engine)
if(TARGET opscope_traps)
  add_dependencies(opscope_engine opscope_traps)
endif()

# In a build tree, whatever links the front also has the engine built.
add_library(opscope_runtime INTERFACE)
add_library(opscope::opscope ALIAS opscope_runtime)
target_link_libraries(opscope_runtime INTERFACE opscope)
add_dependencies(opscope_runtime opscope_engine)
