// A run's tree as a Caliper region profile, for Hatchet, Thicket, TreeScape and cali-query.
#pragma once

#include <string>

#include "reader/profile/tree.h"

namespace opscope::exports {

std::string ToCali(const profile::Tree& tree);

// Some readers tell nodes apart by name alone. This puts the names above a repeated one before it.
void MakeNamesUnique(profile::Tree& tree);

}  // namespace opscope::exports
