// An uncaught exception, a fatal signal or a failing exit, and the ops that led up to it.
#pragma once

#include "reader/verdict/findings.h"
#include "reader/verdict/verdict.h"

namespace opscope::reader {

// Sets `verdict.failure`, if a process had one that it did not survive. Of each process the last
// counts, and of those the earliest, since one death tends to bring on the others. Returns the
// non-finite value that caused it, if any did.
std::optional<Found> AddFailure(const Recording& recording, Verdict& verdict);

bool EndedInFailure(const std::filesystem::path& folder, const Metadata& metadata);

}  // namespace opscope::reader
