#pragma once

#include <talus/io/ratings.hpp>
#include <talus/mf/model.hpp>
#include <talus/mf/options.hpp>
#include <talus/train/timing.hpp>

#include <functional>
#include <memory>
#include <optional>

namespace talus::mf {

/// In the units of the values. The same on all ranks. Under BPR, a loss is the mean log loss of
/// ranking an entry above a random column, and there is no RMSE. `Method::als` has only a training
/// loss.
struct Metrics {
  double train_loss = 0; ///< (squared error + penalty) / entries
  std::optional<double> train_rmse;
  std::optional<double> test_loss; ///< squared error / entries
  std::optional<double> test_rmse;
  std::optional<double> test_ndcg = std::nullopt; ///< with `Options::ndcg_top`
  /// These two are as on the test set.
  std::optional<double> validation_loss = std::nullopt;
  std::optional<double> validation_ndcg = std::nullopt;
};

struct EpochReport {
  int epoch = 0; ///< 0 is the start point
  std::int64_t updates = 0;
  double step = 0;
  Timing timing;
  Metrics metrics;
  /// Of the parameter store, if there is one: what happened in this epoch, summed over the ranks.
  std::optional<store::Statistics> traffic = std::nullopt;
};

/// Called on every rank at the start point, unless that lies behind, and after each epoch.
using EpochCallback = std::function<void(const EpochReport&)>;

/// Trains an epoch at a time.
class Trainer {
public:
  /// A copy of everything that `step` changes. Each rank holds a share.
  struct State;
  class Impl; ///< opaque

  /// Takes the ratings apart into blocks, and frees them as it goes.
  Trainer(const Context& context, Ratings train, const Options& options = {},
          std::optional<Ratings> test = std::nullopt);
  /// The same, but it starts from an earlier model of the same method and rank. It keeps all ids of
  /// that and adds the new ones, and trains on its history together with the new entries.
  Trainer(const Context& context, Ratings train, const Options& options,
          std::optional<Ratings> test, const Model& start);
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// Runs one epoch. Throws an Error if it diverges.
  EpochReport step();

  /// Measures the parameters as they are now.
  Metrics evaluate();

  /// For ratings: a message if the model is no better than their mean. It goes by the test set, or
  /// else by the validation set, or else by the training entries.
  std::optional<std::string> shortfall() const;

  /// A copy of the parameters. Throws an Error if training has made them far worse than none.
  Model model() const;

  /// Replaces the vectors of one side, given in the order of `Model::factors`.
  void set_factors(Side side, const MatrixSlice& vectors);

  std::shared_ptr<const State> state() const;
  /// Continues as the trainer that gave `state` would, given the same ratings and options.
  /// Under `plain_sgd` on several ranks, that holds up to rounding.
  void restore(const State& state);
  /// Writes the file of `Options::checkpoint`, for a loop of your own. A new Trainer goes on from
  /// it if `Checkpointing::resume` is set. Only `train` stores the best state for `patience`.
  void checkpoint() const;

  /// With the grid and the windows that were chosen.
  const Options& options() const;
  /// Epochs done.
  int epoch() const;
  /// Test entries with a row or a column whose id is not among the training ratings'.
  std::int64_t unseen_test_entries() const;
  /// Training entries that repeat the row and the column of another.
  std::int64_t repeated_entries() const;
  /// What has been decided or is doubtful, for the user to see.
  std::vector<std::string> notes() const;

private:
  friend Impl& impl_of(Trainer& trainer) { return *trainer.impl_; }

  std::unique_ptr<Impl> impl_;
};

/// The epochs to train for if the user names none. They are those of `options`, but BPR needs more
/// on sparse data. Collective if there is a model to `start` from.
int usual_epochs(const Options& options, const RatingsSummary& data, const Model* start = nullptr);

/// Steps until `Options::epochs` or `Options::max_seconds` is reached. The first
/// and the last report have exact metrics. With checkpoints, it may throw Suspended.
Model train(Trainer& trainer, const EpochCallback& on_epoch = {});

/// With `Options::patience`, it holds out a random tenth of the data as the test set.
Model train(const Context& context, Ratings ratings, const Options& options = {},
            const EpochCallback& on_epoch = {});

} // namespace talus::mf
