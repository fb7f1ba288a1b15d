opscope_host(shell_host SOURCES shell_host.cc)
