opscope_part(model
  SOURCES comparison.cc comparison_json.cc comparison_text.cc filter.cc names.cc runs.cc step.cc
          values.cc
  DEPENDS opscope_cali opscope_profile opscope_query PkgConfig::re2 Threads::Threads)
