opscope_part(layout SOURCES layout.cc)
opscope_part(tensor SOURCES copy.cc small.cc summary.cc tally.cc
             DEPENDS opscope_layout PkgConfig::hwy absl::function_ref)
# Summarise() sets the floating-point environment itself, so the compiler may vectorise freely.
set_source_files_properties(tally.cc PROPERTIES COMPILE_OPTIONS
                            "-ftree-vectorize;-fno-math-errno;-fno-trapping-math")
