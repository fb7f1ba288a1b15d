#include "reader/diff/diff.h"

#include <unistd.h>

#include <cmath>
#include <future>

#include "absl/strings/numbers.h"
#include "tools/cli/command.h"
#include "tools/cli/where.h"

namespace opscope::tools {
namespace {

bool ParseTolerance(const char* option, const std::string& text, double& value) {
  if (absl::SimpleAtod(text, &value) && std::isfinite(value) && value >= 0) return true;
  Say(std::string(option) + " takes a number that is not negative, such as 1e-6, not \"" + text +
      '"');
  return false;
}

int DiffMain(CommandLine& command_line) {
  std::string dir_a;
  std::string dir_b;
  std::string rtol = "0";
  std::string atol = "0";
  std::string text;
  bool json = false;
  command_line.Parse({{"A", kDirHelp, &dir_a},
                      {"B", "The run to compare it with", &dir_b},
                      {"--rtol", "Allow this relative difference (default 0)", &rtol, "X"},
                      {"--atol", "Allow this absolute difference too (default 0)", &atol, "X"},
                      {"--where", "Compare only the ops that meet this", &text, "COND"},
                      {"--json", kJsonHelp, &json}});
  diff::Tolerance tolerance;
  if (!ParseTolerance("--rtol", rtol, tolerance.relative) ||
      !ParseTolerance("--atol", atol, tolerance.absolute)) {
    return kError;
  }
  const std::optional<condition::Condition> where = ParseWhere(text);
  if (!where) return kError;
  auto opening_b = std::async([&] { return reader::Recording::Open(dir_b); });
  const absl::StatusOr<reader::Recording> a = reader::Recording::Open(dir_a);
  if (!a.ok()) return Fail(a.status());
  const absl::StatusOr<reader::Recording> b = opening_b.get();
  if (!b.ok()) return Fail(b.status());
  const diff::Diff found = diff::Compare(*a, *b, tolerance, *where);
  return Print(json ? ToJson(found) : ToText(found, TextOptionsFor(STDOUT_FILENO).colour),
               found.parting ? kFinding : kFine);
}

}  // namespace

const Command kDiff = {"diff", "Name the first op at which two runs' numbers part",
                       "  opscope diff runs/before runs/after\n"
                       "  opscope diff runs/cpu runs/gpu --rtol 1e-4 --atol 1e-6\n"
                       "  opscope diff a b --where 'step < 10 and module ~ \"^encoder\"'\n\n"
                       "Exit status: 0 same or unknown, 1 a difference, 2 an error.",
                       DiffMain};

}  // namespace opscope::tools
