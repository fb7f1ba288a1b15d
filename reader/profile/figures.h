// Calls and time on their way from single processes to figures across ranks.
#pragma once

#include <span>

#include "reader/profile/tree.h"

namespace opscope::profile {

// Of one path, op type or line in one rank.
struct Share {
  bool entered = false;
  double calls = 0;
  double inclusive = 0;  // Seconds.
  double exclusive = 0;
};

// Over the shares that were entered.
Figures FiguresOf(std::span<const Share> by_rank, double Share::*quantity);

}  // namespace opscope::profile
