// What an opscope.Recording holds.
#pragma once

#include <map>
#include <mutex>

#include "python/src/reader/module.h"
#include "reader/query/tensors.h"
#include "reader/store/recording.h"

namespace opscope::python::reading {

struct OpenRecording {
  explicit OpenRecording(reader::Recording opened) : recording(std::move(opened)) {}

  // WithoutGil(), on the recording as it is now.
  bool Read(absl::FunctionRef<absl::Status(const reader::Recording&)> work);

  std::mutex mutex;
  reader::Recording recording;
  std::map<std::filesystem::path, reader::TensorFinder> tensors;  // By process.
};

}  // namespace opscope::python::reading
