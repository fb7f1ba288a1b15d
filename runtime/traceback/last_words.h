// A dying process reports once, and its other threads do not cut the report short or change the
// manner of death. All of this is async-signal-safe.
#pragma once

#include <string_view>

namespace opscope::traceback {

// True for the first thread to ask. Others wait until that one has had its turn to end the process.
bool BeginLastWords();
void EndLastWords();
void WithdrawLastWords();  // Nothing was said, so the next to ask may.

// Holds back a thread that would exit while another one is dying.
void WaitForLastWords();

// internal::Warn(), unless standard error is a pipe that stays full.
void Say(std::string_view text);

}  // namespace opscope::traceback
