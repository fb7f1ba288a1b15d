#include <mutex>
#include <optional>
#include <stdexcept>

#include "opscope/reader.h"
#include "reader/provider/blobs.h"

namespace opscope::reader {

struct DataProvider::Source {
  // Returns false if there is no recording yet, or no longer.
  bool Update() {
    if (recording && !recording->Update().ok()) recording.reset();
    if (recording) return true;
    absl::StatusOr<Recording> opened = Recording::Open(logdir);
    if (opened.ok()) {
      recording = *std::move(opened);
      return true;
    }
    absence = std::string(opened.status().message());
    if (!absl::IsNotFound(opened.status())) throw std::runtime_error(absence);
    return false;
  }

  BlobRun Find(std::string_view run) {
    if (!Update() || !recording) throw std::out_of_range(absence);
    return FindBlobRun(*recording, run);
  }

  std::filesystem::path logdir;
  std::mutex mutex;
  std::optional<Recording> recording;
  std::string absence;
};

DataProvider::DataProvider(const std::filesystem::path& logdir)
    : source_(std::make_unique<Source>()) {
  source_->logdir = std::filesystem::current_path() / logdir;
}

DataProvider::~DataProvider() = default;

std::vector<DataProvider::Run> DataProvider::ListRuns() {
  const std::lock_guard lock(source_->mutex);
  std::vector<Run> runs;
  if (!source_->Update() || !source_->recording) return runs;
  for (const BlobRun& run : BlobRunsOf(*source_->recording)) {
    runs.push_back({run.name, run.main().metadata().start_time});
  }
  return runs;
}

std::vector<std::string> DataProvider::ListTags(std::string_view run) {
  const std::lock_guard lock(source_->mutex);
  return TagsOf(source_->Find(run));
}

std::string DataProvider::ReadBlob(std::string_view key) {
  const size_t dot = key.rfind('.');
  if (dot == std::string_view::npos) {
    throw std::invalid_argument("The blob key \"" + std::string(key) +
                                "\" is not of the form TAG.RUN");
  }
  const std::lock_guard lock(source_->mutex);
  return BlobOf(source_->Find(key.substr(dot + 1)), key.substr(0, dot));
}

}  // namespace opscope::reader
