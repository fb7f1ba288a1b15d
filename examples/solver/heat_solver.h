// Heat conduction in a column of gas with insulated ends: dT/dt = d/dx(k(T) dT/dx) + S(t, x, T).
// Finite volumes; conduction is implicit and the source is explicit.
#pragma once

#include <Eigen/Core>

#include "source_script.h"

class HeatSolver {
 public:
  HeatSolver(int cells, const SourceScript& source);

  void Step(double dt);

  double time() const { return time_; }
  const Eigen::ArrayXd& temperature() const { return temperature_; }

 private:
  void AddSource(double dt);
  void UpdateConductivity();
  void Conduct(double dt);

  const SourceScript& source_;
  double time_ = 0;
  Eigen::ArrayXd position_;
  Eigen::ArrayXd temperature_;
  Eigen::ArrayXd heating_;
  Eigen::ArrayXd k_;
};
