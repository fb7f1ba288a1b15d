#include <unistd.h>

#include "reader/profile/flat.h"
#include "tools/cli/command.h"

namespace opscope::tools {
namespace {

int ProfileMain(CommandLine& command_line) {
  std::string dir;
  std::string by = "region";
  bool json = false;
  command_line.Parse(
      {{"DIR", kDirHelp, &dir},
       {"--by", "Add up by region (the default), module, op, node or line", &by, "WHAT"},
       {"--json", kJsonHelp, &json}});
  const std::optional<profile::By> choice = profile::ParseBy(by);
  if (!choice) {
    Say("--by takes region, module, op, node or line, not \"" + by + '"');
    return kError;
  }
  const absl::StatusOr<profile::Profile> found = profile::ReadProfile(dir, *choice);
  if (!found.ok()) return Fail(found.status());
  return Print(json ? ToJson(*found) : ToText(*found, TextOptionsFor(STDOUT_FILENO).colour), kFine);
}

}  // namespace

const Command kProfile = {"profile", "Show where a run's time went",
                          "  opscope profile runs\n"
                          "  opscope profile runs --by module",
                          ProfileMain};

}  // namespace opscope::tools
