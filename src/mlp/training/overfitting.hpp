#pragma once

#include "mlp/learner.hpp"

#include <talus/mlp/trainer.hpp>

#include <limits>

namespace talus::mlp {

/// Strengthens a weight decay that Talus has chosen, once the network fits the noise of its labels.
/// It must wait for that, since a strong decay keeps a network from ever learning a wavy function.
struct Overfitting {
  double lowest_loss = std::numeric_limits<double>::max(); ///< on the validation set
  int lowest_epoch = 0;
  double decay_factor = 1;

  /// After each epoch, with the `labels` of training. Without a validation set, it does nothing.
  void observe(const EpochReport& report, const Schema& schema, const LabelSummary& labels);
};

} // namespace talus::mlp
