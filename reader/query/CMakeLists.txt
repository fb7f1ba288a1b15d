opscope_part(query
  SOURCES annotations.cc columns.cc elements.cc neighbours.cc op_table.cc ops_text.cc search.cc
          tensors.cc totals.cc
  DEPENDS opscope_condition opscope_report)
