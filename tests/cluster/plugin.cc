// Built twice, with the same code at the same offsets under different names.
#include <opscope/opscope.h>

#include <cmath>

__attribute__((noinline)) static void FUNCTION(double value) {
  const double root = std::sqrt(value);
  opscope::Record("Sqrt", {value}, {root});
  opscope::Check("root", root);
}

extern "C" __attribute__((visibility("default"))) void Run(double value) { FUNCTION(value); }
