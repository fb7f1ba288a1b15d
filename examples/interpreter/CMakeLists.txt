opscope_host(calculator SOURCES calculator.cc)
