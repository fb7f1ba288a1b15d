// What the kept operands of an origin show.
#pragma once

#include "reader/verdict/verdict.h"

namespace opscope::reader {

// Fills in `element`, as far as the values are there.
void ReadOperands(const Process& process, Origin& origin);

// Along its first axis. None if its values were not kept.
std::vector<size_t> BadRowsOf(const Process& process, const Value& value);

}  // namespace opscope::reader
