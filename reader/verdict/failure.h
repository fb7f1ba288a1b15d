// An uncaught exception or a fatal signal, and the ops that led up to it.
#pragma once

#include "reader/verdict/verdict.h"

namespace opscope::reader {

// Sets `verdict.failure`, if a process had one, which makes the outcome a fault. Of each process
// the last failure counts, and of those the earliest, since one death tends to bring on the others.
void AddFailure(const Recording& recording, Verdict& verdict);

}  // namespace opscope::reader
