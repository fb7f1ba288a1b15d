// Undoes what editors and other systems do to a text file.
#pragma once

#include <string>

namespace opscope::cali {

// UTF-8 with LF line ends and no byte-order mark or padding, from UTF-8, Latin-1 or marked UTF-16.
std::string Normalised(std::string text);

}  // namespace opscope::cali
