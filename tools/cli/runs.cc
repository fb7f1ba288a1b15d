#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "reader/model/comparison.h"
#include "tools/cli/command.h"

namespace opscope::tools {
namespace {

std::vector<std::string> Keys(const std::string& list) {
  std::vector<std::string> keys = absl::StrSplit(list, ',', absl::SkipWhitespace());
  for (std::string& key : keys) absl::StripAsciiWhitespace(&key);
  return keys;
}

int RunsMain(CommandLine& command_line) {
  std::vector<std::string> paths;
  model::Query query;
  std::string sort;
  std::string group;
  bool json = false;
  bool check = false;
  command_line.Parse(
      {{"DIR", "Runs, .cali files, or folders that hold them at any depth", &paths},
       {"--where", "Keep only the runs whose metadata meets this", &query.where, "COND"},
       {"--group", "Compare only runs that agree on these keys", &group, "KEY,..."},
       {"--sort", "List by these keys instead of by launch date", &sort, "KEY,..."},
       {"--reverse", "List in descending order", &query.reverse},
       {"--check", "Exit with 1 if a region got slower or the latest run has a fault", &check},
       {"--json", kJsonHelp, &json}});
  query.sort = Keys(sort);
  query.group = Keys(group);

  const absl::StatusOr<model::Runs> loaded = model::LoadRuns(paths);
  if (!loaded.ok()) return Fail(loaded.status());
  const absl::StatusOr<model::Comparison> comparison = CompareRuns(loaded->runs, query);
  int status = loaded->errors.empty() ? kFine : kError;
  if (check && status == kFine && comparison.ok() && comparison->HasFinding()) status = kFinding;
  if (!comparison.ok()) {
    status = Fail(comparison.status());
  } else if (json) {
    status = Print(ToJson(*comparison, loaded->errors) + "\n", status);
  } else if (!loaded->runs.empty()) {
    status = Print(ToText(*comparison, TextOptionsFor(STDOUT_FILENO).colour), status);
  }
  for (const std::string& error : loaded->errors) Say(error);
  return status;
}

}  // namespace

const Command kRuns = {
    "runs", "List many runs, and the regions that got slower",
    "  opscope runs runs\n"
    "  opscope runs nightly --group test,jobsize --where 'launchdate >= 2024-03-01'\n"
    "  opscope runs nightly --where 'problem_size > 100 and compiler ~ clang' --sort time\n\n"
    "Conditions:\n"
    "  a metadata key, `verdict` or `time` (seconds), then == != < <= > >= or ~ (regex), then a "
    "value\n"
    "  and or not ( )",
    RunsMain};

}  // namespace opscope::tools
