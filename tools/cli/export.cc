#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "reader/export/cali.h"
#include "reader/export/chrome_trace.h"
#include "reader/profile/flat.h"
#include "tools/cli/command.h"
#include "tools/cli/where.h"

namespace opscope::tools {
namespace {

namespace fs = std::filesystem;
using Write = absl::FunctionRef<void(std::string_view)>;

// A file that was cut short can pass for a whole one, so it gets its name only once it is complete.
int WriteFile(const std::string& name, absl::FunctionRef<void(Write)> fill) {
  std::error_code error;
  const bool in_place =
      name == "-" || (fs::exists(name, error) && !fs::is_regular_file(name, error));
  const fs::path target =
      fs::is_symlink(name, error) ? fs::weakly_canonical(name, error) : fs::path(name);
  const std::string path = in_place ? name : target.string() + ".part" + std::to_string(getpid());
  std::FILE* file = name == "-" ? stdout : std::fopen(path.c_str(), in_place ? "w" : "wx");
  int failure = file == nullptr ? errno : 0;
  if (file != nullptr) {
    fill([&](std::string_view text) {
      if (failure == 0 && std::fwrite(text.data(), 1, text.size(), file) != text.size()) {
        failure = errno;
      }
    });
    if (std::fclose(file) != 0 && failure == 0) failure = errno;
    if (!in_place && failure == 0 && std::rename(path.c_str(), target.c_str()) != 0)
      failure = errno;
    if (!in_place && failure != 0) unlink(path.c_str());
  }
  if (failure == 0) return kFine;
  Say("cannot write " + name + ": " + std::generic_category().message(failure));
  return kError;
}

int ExportCali(const std::string& dir, const std::string& output, profile::By by,
               bool unique_names) {
  absl::StatusOr<profile::Tree> tree = profile::ReadTree(dir, by);
  if (!tree.ok()) return Fail(tree.status());
  if (unique_names) exports::MakeNamesUnique(*tree);
  for (const std::string& note : tree->notes) Say(note);
  return WriteFile(output, [&](Write write) { write(exports::ToCali(*tree)); });
}

int ExportTrace(const std::string& dir, const std::string& output, profile::By by) {
  const absl::StatusOr<reader::Recording> recording = reader::Recording::Open(dir);
  if (!recording.ok()) return Fail(recording.status());
  for (const std::string& note : reader::InfoOf(*recording).notes) Say(note);
  return WriteFile(output, [&](Write write) {
    exports::WriteChromeTrace(*recording, by == profile::By::kModule, write);
  });
}

int ExportHtml(const std::string& dir, const std::string& output, const std::string& text) {
  const std::optional<condition::Condition> where = ParseWhere(text);
  if (!where) return kError;
  const absl::StatusOr<reader::Recording> recording = reader::Recording::Open(dir);
  if (!recording.ok()) return Fail(recording.status());
  const std::string page =
      reader::ToHtml(text.empty() ? reader::Why(*recording) : reader::WhyWhere(*recording, *where),
                     TextOptionsFor(STDOUT_FILENO).traceback);
  return WriteFile(output, [&](Write write) { write(page); });
}

int ExportMain(CommandLine& command_line) {
  std::string dir;
  std::string format;
  std::string output;
  std::string where;
  std::string grouping = "region";
  bool unique_names = false;
  command_line.Parse(
      {{"DIR", kDirHelp, &dir},
       {"--format", "cali (a profile), perfetto (a trace) or html (the verdict)", &format,
        "FORMAT"},
       {"-o,--output", "The file to write; - for standard output", &output, "FILE"},
       {"--where", "In a verdict, only faults that meet this", &where, "COND"},
       {"--by", "In a profile or a trace: region (the default) or module", &grouping, "WHAT"},
       {"--unique-names", "In a profile, tell repeated names apart", &unique_names}});
  absl::AsciiStrToLower(&format);
  const profile::By by = profile::ParseBy(grouping).value_or(profile::By::kOp);
  if (format != "cali" && format != "perfetto" && format != "html") {
    Say("--format takes cali, perfetto or html" +
        (format.empty() ? "" : ", not \"" + format + '"'));
  } else if (output.empty()) {
    Say("-o FILE is required; see `opscope export --help`");
  } else if (!IsTree(by)) {
    Say("--by takes region or module, not \"" + grouping + '"');
  } else if (unique_names && format != "cali") {
    Say("--unique-names goes only with --format cali");
  } else if (!where.empty() && format != "html") {
    Say("--where goes only with --format html");
  } else if (format == "html") {
    return ExportHtml(dir, output, where);
  } else {
    return format == "cali" ? ExportCali(dir, output, by, unique_names)
                            : ExportTrace(dir, output, by);
  }
  return kError;
}

}  // namespace

const Command kExport = {"export", "Write a run as a profile, a trace or a report",
                         "  opscope export runs --format cali -o run.cali\n"
                         "  opscope export runs --format perfetto -o trace.json",
                         ExportMain};

}  // namespace opscope::tools
