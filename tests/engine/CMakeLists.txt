opscope_host(engine_scenarios SOURCES scenarios.cc)
opscope_host(late_op SOURCES late_op.cc)
