// What a program and its debugger say to each other over a local socket. The other end is
// `opscope debug` itself, or a relay to a remote one. All else is read from the recording.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace opscope::link {

// The program's first message, once its recording exists. It waits for Orders that resume it.
struct Attached {
  std::string folder;     // Of this process's file set; absolute.
  std::string condition;  // OPSCOPE_BREAK, or else "fault".
};

// The op is in the file set, with its inputs' and outputs' values. The program's threads wait, each
// at its next op, for Orders that resume it.
struct Stopped {
  uint64_t op = 0;  // Details.id.
};

// Replace all earlier ones. A running program takes them at an op, within a twentieth of a second.
struct Orders {
  std::string stop;     // A condition; empty: none.
  std::string watch;    // The values of these ops are saved, and the program goes on. Empty: none.
  uint64_t steps = 0;   // Also stop after this many ops. 0 ends a count only with `resume`.
  bool resume = false;  // Set only in answer to Attached or Stopped.
};

// The debugger's last message. The program warns with `cause`, unless that is empty, and runs on.
// Closing the socket does the same, with a general warning.
struct Goodbye {
  std::string cause;
};

using Message = std::variant<Attached, Stopped, Orders, Goodbye>;

// `opscope debug -- CMD` sets OPSCOPE_DEBUGGER to this and the path of its socket.
inline constexpr std::string_view kLocalScheme = "unix:";

// The program that holds all of gRPC lies beside the engine, unless the build lacks gRPC. It is run
// as `opscope-relay dial URL`, with the program's socket as its standard input.
inline constexpr std::string_view kRelayName = "opscope-relay";

}  // namespace opscope::link
