opscope_part(link SOURCES channel.cc encoding.cc DEPENDS opscope_base)
