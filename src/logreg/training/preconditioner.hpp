#pragma once

#include "logreg/training/feature_sizes.hpp"
#include "optim/descent.hpp"

namespace talus::logreg {

/// The logistic function's slope never exceeds this.
inline constexpr double steepest = 0.25;

/// Lets L-BFGS work as if the columns had one unit, and as if those with a large offset were
/// centred. The data and the objective stay as they are.
std::unique_ptr<const optim::Preconditioner> make_preconditioner(const ExecutionSpace& space,
                                                                 const FeatureSizes& sizes,
                                                                 double lambda, bool intercept);

} // namespace talus::logreg
