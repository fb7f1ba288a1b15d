// Declares a row of the table that `./dev bench` prints:
//
//   const bench::Target kOff("Recording off", "RecordOff", "ClockGettime", bench::TimeAtMost(0.1));
//
// The two names are benchmarks of the same program, as it lists them ("Read/256"). Their median
// real times are compared: per item if they call SetItemsProcessed(), and otherwise per iteration.
#pragma once

#include <benchmark/benchmark.h>

#include <string>

namespace bench {

// Our time over the baseline's.
inline std::string TimeAtMost(double ratio) { return "at_most\t" + std::to_string(ratio); }
// Our speed over the baseline's.
inline std::string SpeedAtLeast(double ratio) { return "at_least\t" + std::to_string(ratio); }

struct Target {
  // Without a limit, the row only informs.
  Target(const std::string& title, const std::string& ours, const std::string& baseline,
         const std::string& limit = "at_most\t") {
    benchmark::AddCustomContext("target: " + title, ours + '\t' + baseline + '\t' + limit);
  }
};

}  // namespace bench
