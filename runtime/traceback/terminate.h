// C++ exceptions as errors to print, and the handler for those that nothing catches.
#pragma once

#include <exception>
#include <vector>

#include "runtime/frames/frame.h"

namespace opscope::traceback {

// The exception, then the one nested in it, and so on, each with the stack of its own throw.
std::vector<frames::Error> DescribeException(std::exception_ptr exception);

void InstallTerminateHandler();

// Puts our handler, if installed, back in front of one that the host has set since. Cheap.
void KeepTerminateHandler();

}  // namespace opscope::traceback
