#pragma once

#include "reader/report/page.h"
#include "reader/report/report.h"

namespace opscope::reader {

// "uncaught std::out_of_range", "fatal signal SIGSEGV"
std::string NameOf(const Failure& failure);

// `verdict.failure` must be set.
void WriteFailure(const Verdict& verdict, const TextOptions& options, Page& page);

}  // namespace opscope::reader
