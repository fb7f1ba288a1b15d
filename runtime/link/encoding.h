// Messages as bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/link/messages.h"

namespace opscope::link {

// Nothing if a text is too long.
std::optional<std::string> Encode(const Message& message);

// How long the message that begins with `start` is, as far as `start` tells: ask again once that
// much has come. Nothing if it is malformed.
std::optional<size_t> SizeOfMessage(std::string_view start);

// `bytes` must hold SizeOfMessage(bytes) or more.
Message Decode(std::string_view bytes);

}  // namespace opscope::link
