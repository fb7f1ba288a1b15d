#include "runtime/launch/launch.h"

#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <ctime>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "runtime/base/clock.h"
#include "runtime/format/record_frame.h"

namespace opscope::launch {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInherited = "OPSCOPE_PARENT_RUN";  // "LAUNCH/RUN"; not for users.
// How long after the last rank of a launch another may still join it.
constexpr time_t kJoinSeconds = 600;

struct Launcher {
  const char* rank;
  const char* size;
};

// Innermost first: torchrun may run under mpirun, and either under srun. A batch script has
// SLURM_PROCID too, but no step.
constexpr auto kLaunchers = std::to_array<Launcher>({
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
});

// The same on every node of a launch. They need not differ between launches.
constexpr auto kLaunchVariables = std::to_array<const char*>({
    "TORCHELASTIC_RUN_ID",
    "TORCHELASTIC_RESTART_COUNT",
    "MASTER_PORT",
    "OMPI_MCA_orte_precondition_transports",
    "PMIX_NAMESPACE",
    "PMI_KVSNAME",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
});

std::string FreshName() {
  const time_t now = time(nullptr);
  tm utc{};
  gmtime_r(&now, &utc);
  std::array<char, 32> date{};
  strftime(date.data(), date.size(), "%Y%m%d-%H%M%S", &utc);
  auto id = static_cast<uint32_t>(base::NowNs(CLOCK_REALTIME) * 31 + getpid());
  [[maybe_unused]] const ssize_t count = getrandom(&id, sizeof id, GRND_NONBLOCK);
  return absl::StrCat(date.data(), "-", absl::Hex(id & 0xFFFFFF, absl::kZeroPad6));
}

// Empty outside a launcher.
std::string LaunchKey(const Rank& rank) {
  if (!rank.rank) return {};
  std::string text = absl::StrCat(rank.job_size);
  for (const char* name : kLaunchVariables) absl::StrAppend(&text, "\n", Variable(name));
  return absl::StrCat(absl::Hex(format::MaskedCrc(text.data(), text.size()), absl::kZeroPad8));
}

// Each rank takes its seat at the first meeting with this key where the seat is free, so launches
// with equal keys still get a run each. Links are made atomically, also on network file systems.
std::string Meet(const fs::path& dir, const std::string& key, const Rank& rank) {
  std::error_code error;
  fs::create_directories(dir / ".launches", error);
  const std::string proposal = FreshName();
  for (int number = 0; !error; ++number) {
    const fs::path meeting = dir / ".launches" / absl::StrCat(key, "-", number);
    struct stat status {};
    if (mkdir(meeting.c_str(), 0777) != 0) {
      if (errno != EEXIST || stat(meeting.c_str(), &status) != 0) break;
      if (status.st_mtime < time(nullptr) - kJoinSeconds) continue;
    }
    if (symlink("taken", (meeting / absl::StrCat("rank-", *rank.rank)).c_str()) != 0) {
      if (errno == EEXIST) continue;
      break;
    }
    if (symlink(proposal.c_str(), (meeting / "run").c_str()) == 0) break;
    const fs::path agreed = fs::read_symlink(meeting / "run", error).filename();
    if (!error && !agreed.empty() && agreed != "..") return agreed.string();
  }
  return proposal;
}

}  // namespace

std::string Variable(const char* name) {
  const char* value = secure_getenv(name);
  return std::string(absl::StripAsciiWhitespace(value != nullptr ? value : ""));
}

Rank RankFromEnvironment() {
  for (const Launcher& launcher : kLaunchers) {
    int rank = 0;
    int size = 0;
    if (std::string_view(launcher.rank) == "SLURM_PROCID" && Variable("SLURM_STEP_ID").empty())
      break;
    if (absl::SimpleAtoi(Variable(launcher.rank), &rank) &&
        absl::SimpleAtoi(Variable(launcher.size), &size) && rank >= 0 && rank < size) {
      return {rank, size};
    }
  }
  return {};
}

bool IsRunName(const std::string& text) {
  return !text.empty() && text.size() <= 200 && text[0] != '.' && text != "latest" &&
         text.find_first_of(std::string_view("/\0", 2)) == std::string::npos;
}

std::string ChooseRun(const fs::path& dir, bool from_environment) {
  const Rank rank = RankFromEnvironment();
  const std::string key = LaunchKey(rank);
  // Under a launcher that the parent was not under, or into another folder, this is a new launch.
  const std::string launch = absl::StrCat(key, ":", dir.string(), "/");
  const std::string inherited = Variable(kInherited);
  if (from_environment && inherited.starts_with(launch)) {
    std::string run = inherited.substr(launch.size());
    if (!run.empty() && run[0] != '.' && run.find('/') == std::string::npos) return run;
  }
  std::string run = rank.job_size > 1 ? Meet(dir, key, rank) : FreshName();
  if (from_environment) setenv(kInherited, (launch + run).c_str(), 1);
  return run;
}

}  // namespace opscope::launch
