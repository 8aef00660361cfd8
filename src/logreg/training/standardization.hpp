#pragma once

#include "logreg/training/feature_sizes.hpp"

#include <talus/logreg/options.hpp>

namespace talus::logreg {

/// Lets the optimiser see (x - mean) * factor in the place of each feature x. It changes the
/// variables and not the rows, so those stay sparse: the optimiser's weight v is the model's
/// v * factor, and the model's intercept takes up the means.
class Standardization {
public:
  /// Changes nothing.
  Standardization() = default;
  /// As `options` ask, for points of so many `blocks`. The weights of `train` are the user's.
  /// Collective.
  Standardization(const Context& context, const Dataset& train, const Options& options, int blocks);

  /// What the optimiser sees of features with these `sizes`.
  FeatureSizes apply(FeatureSizes sizes) const;

  // The rest is for rank 0.

  /// The model's points for one or two of the optimiser's. Valid until the next call.
  Vector<const double> to_model(const Vector<const double>& points) const;
  std::vector<double> from_model(std::vector<double> point) const;
  /// Turns a gradient by the model's point into one by the optimiser's.
  void pull_back(const Vector<double>& gradient) const;

private:
  ExecutionSpace space_;
  bool centres_ = false;
  std::vector<double> means_, variances_, factors_; // for each feature
  Vector<const double> device_means_, device_factors_;
  Vector<double> points_;
  Vector<double> scalars_; ///< a product, and a zero
};

} // namespace talus::logreg
