// Making text from anywhere safe to store and to show.
#pragma once

#include <string>
#include <string_view>

namespace opscope::format {

// Valid UTF-8 stays as it is; every other byte is read as Latin-1. Stock readers give up on a
// string that is not UTF-8.
std::string ToUtf8(std::string_view bytes);

// ToUtf8(), with control characters other than tab written as escapes, so that a terminal shows
// them and does not obey them.
std::string Printable(std::string_view bytes);

}  // namespace opscope::format
