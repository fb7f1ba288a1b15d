opscope_unit_test(frames_test SOURCES frames_test.cc DEPENDS opscope_frames)
