// Reading recordings from C++. Link opscope::reader, which brings protobuf into the program.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace opscope::reader {

// The data provider of TensorBoard's Debugger V2, for opscope's recordings and TensorFlow's dumps.
// Each call first reads what has been added since the last. Any thread may call it.
//
// A recording that is there but cannot be read gives std::runtime_error.
class __attribute__((visibility("default"))) DataProvider {
 public:
  struct Run {
    std::string name;
    double start_time;  // Seconds since 1970.
  };

  // `logdir` is a folder of runs (meaning the latest), a run or one process's folder. It need not
  // exist yet.
  explicit DataProvider(const std::filesystem::path& logdir);
  DataProvider(const DataProvider&) = delete;
  DataProvider& operator=(const DataProvider&) = delete;
  ~DataProvider();

  // One for each process; the first is "__default_debugger_run__". Empty until one has started.
  std::vector<Run> ListRuns();

  // Tags whose blobs together hold the whole run. Throws std::out_of_range for an unknown run.
  std::vector<std::string> ListTags(std::string_view run);

  // The JSON for the key "TAG.RUN". Throws std::invalid_argument for a bad key or range, and
  // std::out_of_range if the run has no such thing.
  std::string ReadBlob(std::string_view key);

 private:
  struct Source;
  std::unique_ptr<Source> source_;
};

}  // namespace opscope::reader
