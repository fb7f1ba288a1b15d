opscope_host(breaking_host SOURCES breaking_host.cc)
opscope_host(older_caller SOURCES older_caller.cc)
