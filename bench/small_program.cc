// For start_bench, built with and without opscope.
#ifdef WITH_OPSCOPE
#include <opscope/opscope.h>
#endif

#include <vector>

int main(int argc, char** /*argv*/) {
  std::vector<double> u(16, argc);
  for (int step = 0; step < 10; ++step) {
    for (double& value : u) value /= 2;
#ifdef WITH_OPSCOPE
    opscope::Record("Halve", {u}, {u});
#endif
  }
  return u[0] < 1 ? 0 : 1;
}
