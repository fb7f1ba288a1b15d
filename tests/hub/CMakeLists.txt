opscope_unit_test(hub_test SOURCES hub_test.cc DEPENDS opscope_live)
