opscope_unit_test(summary_test SOURCES summary_test.cc DEPENDS opscope_tensor opscope::opscope)
opscope_unit_test(adapters_test SOURCES adapters_test.cc DEPENDS opscope::opscope Eigen3::Eigen)
