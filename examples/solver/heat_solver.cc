#include "heat_solver.h"

#include <opscope/eigen.h>
#include <opscope/opscope.h>

#include <Eigen/SparseCholesky>
#include <vector>

namespace {

constexpr double kAmbientK = 0.01;

// I - dt * d/dx(k d/dx), given dt / dx^2.
Eigen::SparseMatrix<double> Assemble(const Eigen::ArrayXd& k, double scale) {
  const int cells = static_cast<int>(k.size());
  std::vector<Eigen::Triplet<double>> entries;
  for (int i = 0; i < cells; ++i) entries.emplace_back(i, i, 1.0);
  for (int i = 0; i + 1 < cells; ++i) {
    const double face = scale * (k[i] + k[i + 1]) / 2;
    entries.emplace_back(i, i, face);
    entries.emplace_back(i + 1, i + 1, face);
    entries.emplace_back(i + 1, i, -face);  // The factorisation reads only the lower half.
  }
  Eigen::SparseMatrix<double> matrix(cells, cells);
  matrix.setFromTriplets(entries.begin(), entries.end());
  opscope::Record("Assemble", {k}, {matrix.coeffs()});
  return matrix;
}

}  // namespace

HeatSolver::HeatSolver(int cells, const SourceScript& source)
    : source_(source),
      position_(Eigen::ArrayXd::LinSpaced(cells, 0.5 / cells, 1 - 0.5 / cells)),
      temperature_(Eigen::ArrayXd::Ones(cells)),
      heating_(cells),
      k_(cells) {}

void HeatSolver::Step(double dt) {
  opscope::Region region("step");
  AddSource(dt);
  UpdateConductivity();
  Conduct(dt);
  time_ += dt;
}

void HeatSolver::AddSource(double dt) {
  opscope::Op evaluate("Source", {temperature_});
  source_.Evaluate(time_, position_, temperature_, heating_);
  evaluate.Finish({heating_});

  opscope::Op update("EulerStep", {temperature_, heating_});
  temperature_ += dt * heating_;
  update.Finish({temperature_});
}

// By kinetic theory, a gas conducts as the square root of its temperature.
void HeatSolver::UpdateConductivity() {
  opscope::Record("Conductivity", {temperature_}, {k_ = kAmbientK * temperature_.sqrt()});
}

void HeatSolver::Conduct(double dt) {
  const double dx = 1.0 / static_cast<double>(k_.size());
  const Eigen::SparseMatrix<double> matrix = Assemble(k_, dt / (dx * dx));
  opscope::Op solve("Solve", {matrix.coeffs(), temperature_});
  const Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> factors(matrix);
  temperature_ = factors.solve(temperature_.matrix()).eval();
  solve.Finish({temperature_});
}
