opscope_host(compatibility_sample SOURCES sample.cc)
