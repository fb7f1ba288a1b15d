#include <opscope/eigen.h>
#include <opscope/opscope.h>

#include <cstdio>
#include <cstdlib>

#include "heat_solver.h"
#include "source_script.h"

int main(int argc, char** argv) {
  constexpr int kCells = 64;
  constexpr double kEndTime = 2;
  const int steps = argc == 3 ? std::atoi(argv[2]) : 0;
  if (steps <= 0) {
    std::fprintf(stderr, "usage: solver SOURCE.py STEPS\n");
    return 2;
  }
  opscope::SetMetadata("cells", kCells);
  opscope::SetMetadata("steps", steps);

  try {
    const SourceScript source(argv[1]);
    HeatSolver solver(kCells, source);
    for (int step = 1; step <= steps; ++step) {
      solver.Step(kEndTime / steps);
      const double peak = solver.temperature().maxCoeff();
      if (!opscope::Check("temperature", solver.temperature())) {
        std::printf("t = %.2f  diverged\n", solver.time());
        return 1;
      }
      if (step * 8LL % steps < 8) std::printf("t = %.2f  peak %.3f\n", solver.time(), peak);
    }
  } catch (const ScriptError&) {
    return 1;
  }
  return 0;
}
