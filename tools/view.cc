#include "runtime/format/text.h"
#include "tools/serve.h"

namespace opscope::tools {
namespace {

int Main(CommandLine& command_line) {
  const auto site = OpenSite(command_line);
  return site.ok() ? Serve(**site) : Fail(site.status());
}

}  // namespace

absl::StatusOr<std::unique_ptr<server::Site>> OpenSite(CommandLine& command_line) {
  server::SiteOptions options;
  command_line.Parse({{"DIR", kDirHelp, &options.dir},
                      {"--host", server::kHostHelp, &options.host, "ADDRESS"},
                      {"--port", server::kPortHelp, &options.port, "PORT"}});
  return server::Site::Open(options);
}

int Serve(server::Site& site, const server::HttpServer::Handler& page) {
  const std::string line = "Serving " + site.folder() + " at " + site.Url() + " (Ctrl-C stops)";
  if (Print(format::Printable(line) + "\n", kFine) != kFine) return kError;
  return Fail(site.Serve(page));
}

const Command kView = {"view", "Show a run in the browser",
                       "  opscope view runs\n"
                       "  opscope view runs --port 8000",
                       Main};

}  // namespace opscope::tools
