opscope_host(stock_host SOURCES stock_host.cc)
