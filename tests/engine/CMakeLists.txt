opscope_host(engine_scenarios SOURCES scenarios.cc)
