opscope_part(traceback
  SOURCES alternate_stack.cc crash.cc crash_stack.cc failure_file.cc imports.cc last_words.cc
          presenter.cc signals.cc survivor.cc terminate.cc throws.cc tracebacks.cc
  DEPENDS opscope_stack opscope_symbols ${CMAKE_DL_LIBS})
# A replacement must reach the real function, and a function's address may be the host's own stub.
target_compile_options(opscope_traceback PRIVATE -fplt)
