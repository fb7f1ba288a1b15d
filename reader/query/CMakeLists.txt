opscope_part(query SOURCES columns.cc json_writer.cc neighbours.cc op_table.cc ops_text.cc
                           numbers.cc search.cc tensors.cc totals.cc
             DEPENDS opscope_condition opscope_report absl::str_format)
