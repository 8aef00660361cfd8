#pragma once

#include <algorithm>
#include <limits>

namespace talus::mlp {

/// Strengthens a weight decay that Talus has chosen, once the network fits the noise of its labels.
/// It must wait for that, since a strong decay keeps a network from ever learning a wavy function.
struct Overfitting {
  double lowest_loss = std::numeric_limits<double>::max(); ///< on the validation set
  int lowest_epoch = 0;
  double decay_factor = 1;

  /// Labels that are all noise have about the loss `unit`.
  void observe(int epoch, double training_loss, double validation_loss, double unit) {
    constexpr int patience = 8;
    constexpr double largest_factor = 10;
    if (validation_loss < lowest_loss) {
      lowest_loss = validation_loss;
      lowest_epoch = epoch;
    }
    if (epoch >= lowest_epoch + patience && training_loss < 0.85 * validation_loss)
      decay_factor = std::clamp(largest_factor * validation_loss / unit, 1.0, largest_factor);
  }
};

} // namespace talus::mlp
