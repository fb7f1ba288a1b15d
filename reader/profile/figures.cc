#include "reader/profile/figures.h"

#include <algorithm>

namespace opscope::profile {

Figures FiguresOf(std::span<const Share> by_rank, double Share::*quantity) {
  Figures figures;
  int count = 0;
  for (const Share& share : by_rank) {
    if (!share.entered) continue;
    const double value = share.*quantity;
    figures.sum += value;
    figures.min = count++ == 0 ? value : std::min(figures.min, value);
    figures.max = std::max(figures.max, value);
  }
  figures.avg = figures.sum / std::max(count, 1);
  return figures;
}

}  // namespace opscope::profile
