opscope_part(link SOURCES channel.cc DEPENDS opscope_base)
