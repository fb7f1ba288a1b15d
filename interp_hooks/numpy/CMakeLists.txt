opscope_python_extension(_numpy_hooks
  SOURCES allocator.cc functions.cc indexing.cc methods.cc module.cc observe.cc operands.cc plain_call.cc
          scalars.cc values.cc watch.cc)
# At exit, Python ends a daemon thread by unwinding through these hooks without the GIL, so no
# destructor may run then. Tail calls keep our frames out of NumPy's test for temporaries.
target_compile_options(opscope_module_numpy_hooks PRIVATE -O2 -fno-exceptions)
