// Figures over ranks: made from each rank's time, or added up where only the figures are known.
#pragma once

#include <cstdint>
#include <span>

#include "reader/profile/tree.h"

namespace opscope::cali {

struct RankFigures {
  profile::Figures figures;
  uint32_t ranks = 0;
};

// A negative time stands for a rank that did not enter.
RankFigures OverRanks(std::span<const double> seconds);

// Which rank took how long is unknown, so only `sum` is exact. The ranks of the smaller part are
// taken to be among those of the larger; `min` is then a lower bound and `max` an upper one.
RankFigures Added(const RankFigures& a, const RankFigures& b);

}  // namespace opscope::cali
