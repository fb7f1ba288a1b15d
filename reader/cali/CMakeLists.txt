opscope_part(cali SOURCES attributes.cc encoding.cc figures.cc read.cc stream.cc
             DEPENDS opscope_format absl::cleanup absl::flat_hash_map absl::statusor)
