// A library whose handler for SIGSEGV is there before opscope's.
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

bool g_exits = false;

void Handle(int number) {
  if (write(STDOUT_FILENO, "early handler\n", 14) < 0 || g_exits) _exit(43);
  const struct sigaction by_default {};
  sigaction(number, &by_default, nullptr);
  raise(number);
}

__attribute__((constructor)) void Install() {
  g_exits = std::string_view(getenv("EARLY_HANDLER")) == "exits";
  struct sigaction action {};
  action.sa_handler = Handle;
  action.sa_flags = SA_NODEFER;
  sigaction(SIGSEGV, &action, nullptr);
}

}  // namespace
