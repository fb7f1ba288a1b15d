#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reader/store/process.h"

namespace opscope::reader {

// The source files in a process's recording, each read once. What it gives lasts as long as it.
class SourceText {
 public:
  explicit SourceText(const Process& process) : process_(process) {}

  const std::vector<std::string>& LinesOf(const std::string& file) {
    const auto [at, added] = files_.try_emplace(file);
    if (added) at->second = process_.SourceLines(file);
    return at->second;
  }

  // Nothing if the recording does not have the frame's line.
  std::optional<std::string_view> Find(const frames::Frame& frame) {
    const std::vector<std::string>& lines = LinesOf(frame.file);
    if (frame.line < 1 || frame.line > std::ssize(lines)) return std::nullopt;
    return lines[frame.line - 1];
  }

  std::string LineOf(const frames::Frame& frame) { return std::string(Find(frame).value_or("")); }

 private:
  const Process& process_;
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace opscope::reader
