#pragma once

#include <talus/collectives/ring.hpp>
#include <talus/core/names.hpp>
#include <talus/optim/optimizer.hpp>
#include <talus/train/checkpoint.hpp>

#include <cstdint>
#include <optional>
#include <vector>

namespace talus::mlp {

enum class Activation : std::uint8_t { relu, tanh, gelu, identity };
inline constexpr std::array activation_names{"relu", "tanh", "gelu", "identity"};

enum class Loss : std::uint8_t {
  cross_entropy, ///< an output for each class
  binary,        ///< one output for two classes
  squared,       ///< an output for each column of the labels
};
inline constexpr std::array loss_names{"cross-entropy", "binary", "squared"};

/// All ranks must give the same options.
struct Options {
  std::vector<int> hidden = {256, 128};
  int epochs = 10;
  /// Over all ranks. With the same seed, any number of ranks sees the same batches.
  int batch = 128;
  Activation activation = Activation::relu;
  /// By default, cross-entropy if the labels are words or whole numbers, and otherwise squared.
  std::optional<Loss> loss = std::nullopt;
  optim::Options optimizer = {};
  /// Whether to give each feature mean 0 and deviation 1, and under the squared loss each label
  /// too. The model remembers how, and predictions and metrics stay in the labels' units.
  bool standardize = false;
  std::uint64_t seed = 1;
  /// Whether a layer's reduction runs during the backward pass of the next ones.
  bool overlap = true;
  RingOptions ring = {};
  /// Stop after this many seconds of training, or before an epoch that would pass 1.05 times
  /// as many. 0 for no limit.
  double max_seconds = 0;
  /// Above 0, `train` stops after so many epochs without a lower test loss, and ends with the
  /// parameters that had the lowest.
  int patience = 0;
  Checkpointing checkpoint = {};
};

} // namespace talus::mlp
