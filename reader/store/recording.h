// A run: all its processes. Reading never changes it.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "reader/store/process.h"

namespace opscope::reader {

class Recording {
 public:
  // `dir` is a folder of runs, a run, one process's folder or a dump written by TensorFlow.
  static absl::StatusOr<Recording> Open(const std::filesystem::path& dir);

  // Follows a live run: reads new records and new processes. References to a Process, and
  // OpReaders, do not outlast this call. On failure the processes that were open stay open.
  absl::Status Update();

  const std::filesystem::path& folder() const { return folder_; }
  // Never empty. The run's own folder first, then by rank.
  const std::vector<std::unique_ptr<Process>>& processes() const { return processes_; }
  State state() const;

 private:
  explicit Recording(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::filesystem::path folder_;
  std::vector<std::unique_ptr<Process>> processes_;
};

}  // namespace opscope::reader
