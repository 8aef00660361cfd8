#pragma once

#include "logreg/training/feature_sizes.hpp"
#include "optim/descent.hpp"

namespace talus::logreg {

/// The logistic function's slope never exceeds this.
inline constexpr double steepest = 0.25;

/// A guess at the Hessian, as if all rows had one curvature. It is whole among any frequent
/// columns, and otherwise diagonal. The data and the objective stay as they are.
std::unique_ptr<optim::Preconditioner> make_preconditioner(const ExecutionSpace& space,
                                                           const FeatureSizes& sizes, double lambda,
                                                           bool intercept, int classes);

} // namespace talus::logreg
