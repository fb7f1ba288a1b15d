opscope_part(align SOURCES align.cc DEPENDS absl::flat_hash_map absl::function_ref)
opscope_part(diff SOURCES compare.cc diff.cc diff_report.cc steps.cc threads.cc
             DEPENDS opscope_align opscope_query)
