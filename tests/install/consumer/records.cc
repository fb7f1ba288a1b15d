#include <opscope/opscope.h>

#include <cmath>

int main(int argc, char**) {
  const double x = -argc;
  const double root = std::sqrt(x);
  opscope::Record("Sqrt", {x}, {root});  // origin
  return opscope::Check("root", root) ? 0 : 1;
}
