opscope_host(remote_host SOURCES remote_host.cc)
