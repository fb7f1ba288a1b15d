opscope_part(format SOURCES record_frame.cc text.cc)

# For readers and tests only: a protobuf runtime in the host's process aborts TensorFlow and PyTorch.
set(schema ${CMAKE_CURRENT_SOURCE_DIR}/debug_event.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/runtime/format/debug_event.pb.cc ${generated}/runtime/format/debug_event.pb.h
  COMMAND protobuf::protoc --cpp_out=${generated} -I${PROJECT_SOURCE_DIR} ${schema}
  DEPENDS ${schema})
opscope_part(schema SOURCES ${generated}/runtime/format/debug_event.pb.cc
             DEPENDS protobuf::libprotobuf-lite)
target_include_directories(opscope_schema SYSTEM PUBLIC ${generated})

set(totals ${CMAKE_CURRENT_SOURCE_DIR}/totals.proto)
add_custom_command(
  OUTPUT ${generated}/runtime/format/totals.pb.cc ${generated}/runtime/format/totals.pb.h
  COMMAND protobuf::protoc --cpp_out=${generated} -I${PROJECT_SOURCE_DIR} ${totals}
  DEPENDS ${totals})
target_sources(opscope_schema PRIVATE ${generated}/runtime/format/totals.pb.cc)
