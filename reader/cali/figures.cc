#include "reader/cali/figures.h"

#include <algorithm>

namespace opscope::cali {

RankFigures OverRanks(std::span<const double> seconds) {
  RankFigures result;
  profile::Figures& figures = result.figures;
  for (const double time : seconds) {
    if (time < 0) continue;
    figures.min = result.ranks++ == 0 ? time : std::min(figures.min, time);
    figures.max = std::max(figures.max, time);
    figures.sum += time;
  }
  if (result.ranks != 0) figures.avg = figures.sum / result.ranks;
  return result;
}

RankFigures Added(const RankFigures& a, const RankFigures& b) {
  if (a.ranks == 0) return b;
  if (b.ranks == 0) return a;
  const uint32_t ranks = std::max(a.ranks, b.ranks);
  const double sum = a.figures.sum + b.figures.sum;
  const double avg = sum / ranks;
  const double min =
      (a.ranks == ranks ? a.figures.min : 0) + (b.ranks == ranks ? b.figures.min : 0);
  // The files' figures are rounded, which could put a bound on the wrong side of the average.
  return {{sum, avg, std::min(min, avg), std::max(a.figures.max + b.figures.max, avg)}, ranks};
}

}  // namespace opscope::cali
