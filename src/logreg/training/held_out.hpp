#pragma once

#include "logreg/model_data.hpp"
#include "logreg/training/test_measure.hpp"

#include <talus/train/assessment.hpp>

namespace talus::logreg {

/// A test or a validation set. Rank 0 holds all of it, so that measuring waits for no worker.
class HeldOut {
public:
  /// `rows` have coded labels, and any weights have a mean of 1. Collective.
  HeldOut(const Context& context, const Dataset& rows, const Schema& schema);

  // The rest is for rank 0.
  std::optional<Metrics> measure(const Vector<const double>& point) const {
    return measure_(point);
  }
  /// `model` is this rank's alone.
  Assessment assess(const Model& model) const;

private:
  Dataset rows_;
  TestMeasure measure_;
};

} // namespace talus::logreg
