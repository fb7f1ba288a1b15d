// A program's way to its debugger.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "runtime/link/channel.h"

namespace opscope::link {

// A value of OPSCOPE_DEBUGGER in its plain form; nothing if it is none.
std::optional<std::string> ParseAddress(const std::string& text);

// For a remote debugger, starts a relay that the host can neither wait for nor get a signal from.
absl::StatusOr<Channel> Dial(const std::string& address);

}  // namespace opscope::link
