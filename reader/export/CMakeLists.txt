opscope_part(export SOURCES cali.cc chrome_trace.cc DEPENDS opscope_profile opscope_query)
