#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <random>

#include "runtime/frames/names.h"
#include "tools/child.h"
#include "tools/command.h"
#include "tools/preload.h"
#include "tools/recover.h"

namespace opscope::tools {
namespace {

namespace fs = std::filesystem;

// As a shell reports a program that it cannot find, or cannot start.
constexpr int kNotFound = 127;
constexpr int kCannotStart = 126;

std::string Setting(const char* variable) {
  const char* value = std::getenv(variable);
  return std::string(frames::Trim(value != nullptr ? value : ""));
}

std::string NewRunName() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 48> name{};
  const size_t length =
      std::strftime(name.data(), name.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
  std::snprintf(&name[length], name.size() - length, "-%06x", std::random_device()() & 0xFFFFFF);
  return name.data();
}

void Report(const fs::path& run) {
  RecoverRun(run);
  const absl::StatusOr<reader::Recording> recording = reader::Recording::Open(run);
  if (!recording.ok()) {
    Fail(recording.status());
    return;
  }
  std::fputs("\n", stderr);
  Say("recorded in " + run.string());
  std::fputs(ToText(reader::Why(*recording), TextOptionsFor(STDERR_FILENO)).c_str(), stderr);
}

int Main(CommandLine& command_line) {
  std::string dir;
  std::vector<std::string> program;
  command_line.Parse(
      {{"-o,--output", "The folder of runs (default: OPSCOPE_DIR, or else runs)", &dir, "DIR"}},
      &program);
  if (dir.empty()) dir = Setting("OPSCOPE_DIR");
  if (dir.empty()) dir = "runs";
  std::string name = Setting("OPSCOPE_RUN");
  if (name.empty()) name = NewRunName();
  // Absolute, because the program may start others in another folder.
  setenv("OPSCOPE_DIR", fs::absolute(dir).c_str(), 1);
  setenv("OPSCOPE_RUN", name.c_str(), 1);

  ChildEnd end;
  {
    const Preload preload;
    end = RunChild(program);
  }
  // Nothing that goes wrong with the report may change the program's exit status.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  if (end.start_error != 0) {
    Say("cannot run " + program.front() + ": " + std::generic_category().message(end.start_error));
    return end.start_error == ENOENT ? kNotFound : kCannotStart;
  }
  try {
    if (const fs::path run = fs::path(dir) / name; !reader::FileSetsOf(run).empty()) {
      Report(run);
    } else {
      Say(program.front() + " recorded nothing. A program records if it calls opscope, or runs " +
          "PyTorch or NumPy in a Python that has the opscope package.");
    }
  } catch (const std::exception& error) {
    Say(error.what());
  }
  return EndLike(end.wait_status);
}

}  // namespace

const Command kRun = {"run", "Run a program with recording on, and print the verdict",
                      "  opscope run python train.py --epochs 3\n"
                      "  opscope run -o /scratch/runs -- mpirun -n 4 ./solver\n\n"
                      "The exit status is the program's.",
                      Main};

}  // namespace opscope::tools
