#pragma once

#include "logreg/training/setup.hpp"

namespace talus::logreg {

/// Turns the rows' summed loss and its gradient into the objective's. It works on the optimiser's
/// points, on rank 0.
class Penalties {
public:
  Penalties(const ExecutionSpace& space, const Setup& setup);

  double value(const Vector<const double>& point) const;
  /// Makes a mean of the summed `gradient` at `point`, and adds that of the smooth penalty.
  void complete(const Vector<double>& gradient, const Vector<const double>& point) const;

private:
  ExecutionSpace space_;
  std::size_t columns_;
  double mean_; ///< 1 over the rows
  double lambda_;
  bool intercept_;
  optim::L1Penalty l1_;
  Vector<double> scratch_;
};

} // namespace talus::logreg
