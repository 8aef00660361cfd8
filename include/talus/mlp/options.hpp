#pragma once

#include <talus/collectives/ring.hpp>
#include <talus/core/names.hpp>
#include <talus/core/option_table.hpp>
#include <talus/network/forward.hpp>
#include <talus/optim/optimizer.hpp>
#include <talus/train/checkpoint.hpp>
#include <talus/train/class_weight.hpp>

#include <cstdint>
#include <optional>
#include <vector>

namespace talus::mlp {

using network::Activation;
using network::activation_names;
using network::Loss;
using network::loss_names;

/// What the matrix products of training may round their factors to, where the hardware is then
/// faster. Sums, weights, measurements and predictions always have single precision.
enum class Precision : std::uint8_t { float32, bf16, tf32 };
inline constexpr std::array precision_names{"float", "bf16", "tf32"};

/// All ranks must give the same options.
struct Options {
  /// By default, two layers whose widths follow from the data.
  std::vector<int> hidden = {automatic};
  /// A number trains so many epochs on all rows. By default they follow from the data, the step
  /// falls as a cosine, and a validation set may end training sooner.
  int epochs = automatic;
  /// Over all ranks. With the same seed, any number of ranks sees the same batches.
  int batch = automatic;
  Activation activation = Activation::relu;
  /// By default, cross-entropy for classes, squared for quantities, and binary for several columns
  /// of yes and no.
  std::optional<Loss> loss = std::nullopt;
  /// A step of 0 follows from the data.
  optim::Options optimizer = {};
  /// By default, features and quantities get mean 0 and deviation 1, but indicators and rare
  /// features are not magnified. True makes no exception, and false scales nothing. The model
  /// remembers how, and predictions and metrics stay in the labels' units.
  std::optional<bool> standardize = std::nullopt;
  std::uint64_t seed = 1;
  /// Whether a layer's reduction runs during the backward pass of the next ones.
  bool overlap = true;
  RingOptions ring = {};
  /// Stop after this many seconds of training, or before an epoch that would pass 1.05 times
  /// as many. 0 for no limit.
  double max_seconds = 0;
  /// Above 0, `train` stops after so many epochs without a lower validation loss, and ends with
  /// the parameters that had the lowest.
  int patience = 0;
  Checkpointing checkpoint = {};
  /// The chance that training silences a hidden unit for a sample. Which ones depends on the seed,
  /// the epoch and the sample's place in the whole set, and so not on the ranks.
  double dropout = 0;
  /// Above 0, a gradient whose norm over all layers is larger is scaled down to this.
  double clip_norm = 0;
  /// Over so many epochs, which need not be whole, the step rises evenly to the scheduled one.
  double warmup_epochs = 0;
  ClassWeight class_weight = ClassWeight::none;
  /// The share of each class that is not trained on, but measured. With a patience it is 0.1,
  /// unless 0 is `given`; the test set then decides.
  double validation_fraction = 0;
  Precision precision = Precision::float32;
  OptionNames given = {};
  /// Whether a hidden layer that is as wide as the one before it adds its result to that one's.
  bool residual = false;
  /// The features and quantities to learn in their logarithms, or "none". By default, those that
  /// are positive and span several decades. Each is a name, or x1 for the first feature, y1 for the
  /// first output, and so on.
  std::vector<std::string> log_scale = {};
  /// Derivatives to learn beside the values, each as "COLUMN=OUTPUT/INPUT". They are the columns of
  /// `Samples::derivatives`, in order. `run` reads them from those of a table.
  std::vector<std::string> derivative = {};
  /// All classes in their order, if the first samples might lack some.
  std::vector<std::string> classes = {};
};

void add_options(OptionTable& table, Options& options);

/// Throws the OptionError that a Trainer would, as far as it needs no data for that. Collective.
void check(const Context& context, const Options& options);

} // namespace talus::mlp
