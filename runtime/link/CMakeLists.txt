opscope_part(link SOURCES channel.cc dial.cc encoding.cc DEPENDS opscope_base absl::strings ${CMAKE_DL_LIBS})
