// Searches that go on a little at a time, so that a page gets its first rows at once, and that
// follow a table as it grows.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "reader/query/op_table.h"
#include "reader/store/bit_list.h"

namespace opscope::reader {

using Deadline = std::chrono::steady_clock::time_point;

class Search {
 public:
  explicit Search(condition::Condition where) : matcher_(std::move(where)) {}

  // Always with the same table.
  void Advance(OpTable& table, Deadline deadline);

  // A bit for each row that has been tested.
  const BitList& matches() const { return matches_; }

 private:
  Matcher matcher_;
  BitList matches_;
};

// The largest finite magnitude of the ops that meet a condition, in a series for each type of op.
// Every op counts: a long series joins neighbours, and keeps their extremes.
class Magnitudes {
 public:
  struct Sample {
    size_t position = 0;
    uint64_t id = 0;
    int64_t step = 0;
    double time = 0;
  };
  struct Point {
    uint64_t ops = 0;
    Sample peak;  // The op that gave `high`; without one, the first.
    std::optional<double> low;
    std::optional<double> high;
    std::optional<Sample> not_finite;  // The first such op.
    int64_t last_step = 0;
  };
  struct Series {
    uint64_t ops_per_point = 1;
    std::vector<Point> points;
  };

  // kGradient has one series, of backward ops, in which a step is never split.
  enum class By : uint8_t { kType, kModule, kGradient };

  explicit Magnitudes(condition::Condition where, By by = By::kType)
      : matcher_(std::move(where)), by_(by) {}

  void Advance(OpTable& table, Deadline deadline);

  size_t tested() const { return tested_; }
  const std::map<std::string, Series>& series() const { return series_; }

 private:
  Matcher matcher_;
  By by_;
  size_t tested_ = 0;
  std::map<std::string, Series> series_;
};

}  // namespace opscope::reader
