# Each part depends only on the one above it.
opscope_part(store
  SOURCES store/definitions.cc store/layout.cc store/op.cc store/op_index.cc store/process.cc
          store/progress.cc store/record_file.cc store/recording.cc store/timeline.cc store/value.cc
  DEPENDS opscope_format opscope_schema opscope_tensor opscope_writer absl::flat_hash_map
          absl::flat_hash_set absl::node_hash_map absl::function_ref absl::statusor absl::strings)

opscope_part(verdict
  SOURCES info.cc words.cc verdict/derived_lineage.cc verdict/evidence.cc verdict/failure.cc
          verdict/symptoms.cc verdict/trail.cc verdict/verdict.cc
  DEPENDS opscope_store opscope_frames absl::str_format)

opscope_part(report
  SOURCES report/failure_text.cc report/info_text.cc report/json.cc report/json_writer.cc
          report/page.cc report/phrases.cc report/stack_text.cc report/why_text.cc
  DEPENDS opscope_verdict nlohmann_json::nlohmann_json)

add_subdirectory(query)
add_subdirectory(provider)
add_subdirectory(profile)
add_subdirectory(diff)
add_subdirectory(export)
add_subdirectory(cali)
add_subdirectory(model)
