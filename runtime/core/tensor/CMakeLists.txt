opscope_part(layout SOURCES finite.cc layout.cc)
opscope_part(copy SOURCES copy.cc snapshot.cc DEPENDS opscope_layout absl::function_ref)
opscope_part(tensor SOURCES small.cc summary.cc tally.cc DEPENDS opscope_copy PkgConfig::OPSCOPE_HWY)
# Summarise() sets the floating-point environment itself, so the compiler may vectorise freely.
set_source_files_properties(tally.cc PROPERTIES COMPILE_OPTIONS
                            "-ftree-vectorize;-fno-math-errno;-fno-trapping-math")
# Highway includes these once for each SIMD target.
set_source_files_properties(small.cc tally.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(OPSCOPE_SANITIZE)
  target_compile_options(opscope_tensor PRIVATE -O1)  # Its tests read billions of elements.
endif()
