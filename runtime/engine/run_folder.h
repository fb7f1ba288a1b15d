#pragma once

#include <filesystem>
#include <optional>

#include "runtime/writer/file_set.h"

namespace opscope::engine {

struct ProcessFolder {
  std::filesystem::path path;
  writer::FileSet files;
};

struct Claimant {
  int64_t pid;
  std::optional<int> rank;
  bool forked;  // Its rank is its parent's.
};

// Makes DIR/RUN if need be, and takes the first free of that folder, rank-N and pid-N.
absl::StatusOr<ProcessFolder> ClaimFolder(const std::filesystem::path& run, const Claimant& who);

// Points DIR/latest at `run`, if the file system has links.
void MarkLatest(const std::filesystem::path& run);

}  // namespace opscope::engine
