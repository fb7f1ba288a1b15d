// How the processes of one launch find their ranks and agree on a run, from the environment alone.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace opscope::launch {

struct Rank {
  std::optional<int> rank;
  int job_size = 0;  // 0 if it is not known.
};

Rank RankFromEnvironment();

// Where runs go if something asks for a recording and names no folder.
inline constexpr const char* kDefaultFolder = "runs";

inline constexpr const char* kRunNameRule =
    "a folder's name of at most 200 bytes, without a slash or a leading dot, and not \"latest\"";
bool IsRunName(const std::string& text);

// The name of the run that this process belongs to, if the user gave none. With `from_environment`,
// it joins the run of the process that started it, and has its own descendants do the same.
std::string ChooseRun(const std::filesystem::path& dir, bool from_environment);

// Keeps descendants in the run after a script has set its own rank or address.
void RenewBequest(const std::filesystem::path& dir, const std::string& run);

// Sets OPSCOPE_DIR to the absolute `dir`, so that descendants find it from any working directory.
void PinFolder(const std::filesystem::path& dir);

}  // namespace opscope::launch
