opscope_part(provider SOURCES blobs.cc data_provider.cc graph_blobs.cc op_blobs.cc DEPENDS opscope_query)

# opscope::reader
add_library(opscope_reader SHARED $<TARGET_OBJECTS:opscope_provider>)
add_library(opscope::reader ALIAS opscope_reader)
set_target_properties(opscope_reader PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINKER_LANGUAGE CXX)
target_compile_features(opscope_reader INTERFACE cxx_std_17)
target_include_directories(opscope_reader INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(opscope_reader PRIVATE opscope_query)
target_link_options(opscope_reader PRIVATE LINKER:--as-needed LINKER:--no-undefined)
opscope_exports(opscope_reader exports.map)
opscope_install(opscope_reader AS reader)
