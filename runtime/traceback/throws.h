// Remembers where each live C++ exception was first thrown.
#pragma once

#include <exception>

#include "opscope/internal/tracebacks.h"

namespace opscope::traceback {

// Sees the throws of libstdc++, and of objects loaded so far that have their own copy of it.
void WatchThrows();

internal::ThrowSite SiteOf(const std::exception_ptr& exception);

void ObserveEndOfThrows(void (*observer)(const internal::ThrowSite& site));

}  // namespace opscope::traceback
