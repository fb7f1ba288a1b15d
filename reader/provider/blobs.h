// The answers that TensorBoard's Debugger V2 asks for, made as its own provider makes them.
// Mistakes are thrown, as <opscope/reader.h> describes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reader/store/recording.h"

namespace opscope::reader {

inline constexpr std::string_view kDefaultRun = "__default_debugger_run__";

// What TensorBoard calls a run: a file set, and any others in its folder that share its run id.
// Those are the other hosts of a TensorFlow job, and add only their graph traces.
struct BlobRun {
  std::string name;
  std::vector<const Process*> sets;

  const Process& main() const { return *sets.front(); }
};

// Valid until the recording is updated.
std::vector<BlobRun> BlobRunsOf(const Recording& recording);
BlobRun FindBlobRun(const Recording& recording, std::string_view name);

std::vector<std::string> TagsOf(const BlobRun& run);
std::string BlobOf(const BlobRun& run, std::string_view tag);

}  // namespace opscope::reader
