// Reaction and diffusion on a ring. It is chaotic, so a small difference grows.
#include <opscope/opscope.h>

#include <vector>

namespace {

constexpr size_t kCells = 100;
using Field = std::vector<double>;

void Step(Field& u, bool damped) {
  const opscope::Region region("step");
  Field flux(kCells);
  // a place for an op
  for (size_t i = 0; i < kCells; ++i) flux[i] = 0.05 * (u[(i + 1) % kCells] - u[i]);
  opscope::Record("Flux", {u}, {flux});
  for (size_t i = 0; i < kCells; ++i) u[i] += flux[i] - flux[(i + kCells - 1) % kCells];
  opscope::Record("Diffuse", {u, flux}, {u});
  for (double& x : u) x = damped ? 0.999 * x : x;
  opscope::Record("Damp", {u}, {u});  // damping
  for (double& x : u) x = 3.9 * x * (1 - x);
  opscope::Record("React", {u}, {u});
}

}  // namespace

int main() {
  Field u(kCells);
  for (size_t i = 0; i < kCells; ++i) u[i] = 0.1 + 0.007 * static_cast<double>(i);
  for (int step = 0; step < 200; ++step) Step(u, step >= 10);
}
