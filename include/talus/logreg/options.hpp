#pragma once

#include <talus/coding/reducer.hpp>
#include <talus/core/names.hpp>
#include <talus/core/option_table.hpp>
#include <talus/optim/optimizer.hpp>
#include <talus/train/checkpoint.hpp>
#include <talus/train/class_weight.hpp>

#include <cstdint>
#include <optional>

namespace talus::logreg {

enum class Optimizer : std::uint8_t { gd, nesterov, lbfgs };
inline constexpr std::array optimizer_names{"gd", "nesterov", "lbfgs"};

/// The objective is the mean log loss, plus `lambda` times the sum of the squared weights, plus
/// `l1` times the sum of their magnitudes. With more than two classes the loss is the multinomial
/// one. All ranks must give the same options.
struct Options {
  Optimizer optimizer = Optimizer::lbfgs;
  /// By default at most 1000 for L-BFGS, and 100 for the others.
  std::optional<int> iterations = std::nullopt;
  /// By default 1 over the number of rows, or over the sum of their weights. With `l1`, 0.
  std::optional<double> lambda = std::nullopt;
  /// It has no penalty.
  bool intercept = true;
  /// L-BFGS stops once the gradient is this share of the first one.
  double tolerance = 1e-7;
  /// For gd and Nesterov. 0 takes one that is sure to converge, and often slow.
  double step = 0;
  optim::Schedule schedule = optim::Schedule::constant;
  int decay_iterations = 10; ///< as `optim::Options::decay_epochs`
  double decay_factor = 0.1;
  /// Iterations between measurements on the test set. 0 for none.
  int evaluate_every = 1;
  coding::CodeOptions code = {};
  coding::ReducerOptions reducer = {};
  /// For studies: a worker sleeps until each row has taken this long.
  double row_seconds = 0;
  /// Stop after this many seconds of training, or before an iteration that would pass 1.05 times
  /// as many. 0 for no limit.
  double max_seconds = 0;
  /// Above 0, `train` stops after so many iterations without a lower validation loss, and ends with
  /// the parameters that had the lowest.
  int patience = 0;
  Checkpointing checkpoint = {};
  /// Above 0, the weights of features that tell too little become exactly 0.
  double l1 = 0;
  /// By default, the penalties and the steps apply to features of deviation 1, but indicators and
  /// sparse features keep their scale. True makes no exception, and false scales nothing. The rows
  /// are not changed, and the model's weights are for them as they are.
  std::optional<bool> standardize = std::nullopt;
  ClassWeight class_weight = ClassWeight::none;
  /// The share of each class that is not trained on, but measured. `code.seed` draws the rows.
  /// With a patience it is 0.1, unless 0 is `given`; the test set then decides.
  double validation_fraction = 0;
  OptionNames given = {};
};

void add_options(OptionTable& table, Options& options);

/// Throws the OptionError that a Trainer would, as far as it needs no data for that. Collective.
void check(const Context& context, const Options& options);

/// The settings of Tandon et al.
inline Options tandon_options() {
  return {.optimizer = Optimizer::nesterov,
          .iterations = 100,
          .intercept = false,
          .step = 10,
          .standardize = false};
}

} // namespace talus::logreg
