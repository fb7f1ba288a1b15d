opscope_part(reading
  SOURCES store/definitions.cc store/layout.cc store/op.cc store/op_index.cc store/process.cc
          store/progress.cc store/record_file.cc store/recording.cc store/stacks.cc
          store/timeline.cc store/value.cc import/op_names.cc import/replay.cc info.cc words.cc
          verdict/batches.cc verdict/blind_spots.cc verdict/evidence.cc verdict/failure.cc verdict/findings.cc verdict/operands.cc
          verdict/trail.cc verdict/trapped.cc verdict/verdict.cc
          report/failure_text.cc report/html.cc report/info_text.cc report/json.cc
          report/json_writer.cc report/page.cc report/phrases.cc report/stack_text.cc
          report/why_text.cc query/annotations.cc query/columns.cc query/elements.cc
          query/neighbours.cc query/op_table.cc query/ops_text.cc query/search.cc query/tensors.cc
          query/totals.cc terminal/output.cc terminal/progress_line.cc terminal/recovery.cc
  DEPENDS opscope_condition opscope_judge opscope_recording opscope_schema opscope_tensor absl::function_ref
          absl::statusor absl::str_format absl::strings)
target_include_directories(opscope_reading SYSTEM PUBLIC ${OPSCOPE_RAPIDJSON_HEADERS})

opscope_part(analysis
  SOURCES provider/blobs.cc provider/data_provider.cc
          provider/graph_blobs.cc provider/op_blobs.cc profile/figures.cc
          profile/flat.cc profile/ledger.cc profile/profile_json.cc profile/profile_text.cc
          profile/tree.cc diff/align.cc diff/compare.cc diff/diff.cc diff/diff_report.cc
          diff/processes.cc diff/rounding.cc diff/steps.cc diff/threads.cc export/cali.cc export/chrome_trace.cc cali/attributes.cc
          cali/encoding.cc cali/figures.cc cali/read.cc cali/stream.cc model/comparison.cc
          model/comparison_json.cc model/comparison_text.cc model/ending.cc model/filter.cc model/names.cc
          model/runs.cc model/step.cc model/values.cc
  DEPENDS opscope_reading absl::cleanup)

if(OPSCOPE_MINIMAL)
  return()
endif()

# opscope::reader
add_library(opscope_reader SHARED $<TARGET_OBJECTS:opscope_analysis>)
add_library(opscope::reader ALIAS opscope_reader)
set_target_properties(opscope_reader PROPERTIES SOVERSION ${OPSCOPE_SOVERSION} LINKER_LANGUAGE CXX)
target_compile_features(opscope_reader INTERFACE cxx_std_17)
target_include_directories(opscope_reader INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(opscope_reader PRIVATE opscope_reading)
target_link_options(opscope_reader PRIVATE LINKER:--as-needed LINKER:--no-undefined)
opscope_exports(opscope_reader provider/exports.map)
opscope_install(opscope_reader AS reader)
