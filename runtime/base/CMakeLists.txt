opscope_part(base SOURCES clock.cc file.cc sync.cc DEPENDS absl::statusor Threads::Threads)
