#include "reader/verdict/blind_spots.h"

#include "absl/strings/str_cat.h"

namespace opscope::reader {
namespace {

std::string WhyUnseen(const Process& process) {
  for (const format::File file : {format::kExecution, format::kTraces}) {
    if (process.file(file).damage().error != 0) return "a file of ops cannot be read";
    if (!process.file(file).Intact()) return "the recording changed while it was read; try again";
  }
  if (!process.journal_failure().empty()) return "the run's last ops cannot be read";
  const Metadata& metadata = process.metadata();
  const bool has_ops =
      process.ops(format::kExecution).recorded() + process.ops(format::kTraces).recorded() != 0;
  if (std::string why = WhyBlind(metadata, ModeOf(process), has_ops); !why.empty()) return why;
  if (metadata.ours() && !metadata.ended && process.state() != State::kRunning)
    return "the end of the recording is missing";
  const bool blind = (process.traits() & (kFloating | kJudged)) == kFloating;
  return blind ? "no floating-point value was looked at" : "";
}

}  // namespace

std::string WhyBlind(const Metadata& metadata, pb::TensorDebugMode mode, bool has_ops) {
  if (!metadata.unseen.empty()) return metadata.unseen.front();
  if (metadata.losses.ops_dropped() != 0)
    return "some ops could not be written; make room, or raise OPSCOPE_MAX_SIZE";
  if (!has_ops) return {};
  if (KeepsNoHealth(mode)) {
    return absl::StrCat("mode ", pb::TensorDebugMode_Name(mode),
                        " does not look at values; record again with FULL_HEALTH");
  }
  if (!metadata.process().ops().empty()) return "some ops were left out; unset OPSCOPE_OPS";
  if (!metadata.process().dtypes().empty()) {
    return "some values were not looked at; unset OPSCOPE_DTYPES";
  }
  return {};
}

std::string WhyUnknown(const Recording& recording, const Info& info) {
  for (const auto& process : recording.processes()) {
    if (std::string why = WhyUnseen(*process); !why.empty()) return why;
  }
  if (!info.damage.empty()) return "a part of the recording is damaged";
  if (info.lacks_ranks) return "some ranks are missing; see that OPSCOPE_DIR reaches every node";
  if (info.ops.kept == 0) return "the recording holds no ops";
  if (info.state == State::kKilled) return "no fault was found, but the run did not reach its end";
  return {};
}

}  // namespace opscope::reader
