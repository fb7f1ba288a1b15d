// One process's file set, with what its journal adds if it was killed.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "reader/store/definitions.h"
#include "reader/store/layout.h"
#include "reader/store/op_index.h"
#include "reader/store/record_file.h"
#include "runtime/core/frames/frame.h"

namespace opscope::reader {

// Ordered so that a run's state is the greatest of its processes'.
enum class State : uint8_t { kFinished, kKilled, kRunning };

// Holds descriptors only while its process lives. Any number of threads may use the const methods,
// though not during Update().
class Process {
 public:
  // Fails only for a format that is newer than this reader. Damage is part of the result.
  static absl::StatusOr<std::unique_ptr<Process>> Open(FileSet set, bool with_ops = true);

  // Reads what was added. Returns false if what was read before has changed; open it anew then.
  bool Update();

  const FileSet& set() const { return set_; }
  State state() const;
  // Whether only its journal makes it whole, so that other readers need `opscope recover`.
  bool needs_recovery() const { return abandoned_; }
  // Why that journal could not be read, if so.
  const std::string& journal_failure() const { return journal_failure_; }
  // 0 if no launcher gave one.
  int rank() const { return metadata_.process().rank(); }

  const Metadata& metadata() const { return metadata_; }
  const SourceTable& sources() const { return sources_; }
  const FrameTable& frames() const { return frames_; }
  const GraphTable& graphs() const { return graphs_; }
  // `file` is kExecution or kTraces.
  const OpIndex& ops(format::File file) const {
    return file == format::kTraces ? traces_ : executions_;
  }
  uint16_t traits() const { return executions_.traits() | traces_.traits(); }
  // The regions file is not scanned here: copy it, and scan the copy.
  const RecordFile& file(format::File file) const { return files_[file]; }

  // The stack that ran the site's executions or built its graph op, outermost frame first.
  pb::CodeLocation LocationOf(format::File file, uint32_t site) const;
  std::vector<frames::Frame> FramesOf(const pb::CodeLocation& location) const;
  // Empty if the recording does not hold the text.
  std::vector<std::string> SourceLines(size_t file_index) const;
  std::vector<std::string> SourceLines(const std::string& path) const;

 private:
  explicit Process(FileSet set) : set_(std::move(set)) {}
  bool ScanMetadata();

  FileSet set_;
  bool with_ops_ = true;
  bool live_ = false;
  bool abandoned_ = false;
  std::string journal_failure_;
  std::array<RecordFile, format::kFileCount> files_;
  Metadata metadata_;
  SourceTable sources_;
  FrameTable frames_;
  GraphTable graphs_;
  OpIndex executions_{format::kExecution};
  OpIndex traces_{format::kTraces};
};

}  // namespace opscope::reader
