#pragma once

#include <talus/mlp/model.hpp>
#include <talus/mlp/options.hpp>
#include <talus/mlp/predictor.hpp>
#include <talus/train/assessment.hpp>
#include <talus/train/job.hpp>
#include <talus/train/timing.hpp>

#include <functional>
#include <memory>
#include <optional>

namespace talus::mlp {

struct EpochReport {
  int epoch = 0;
  std::int64_t samples = 0;
  double step = 0; ///< at the epoch's start
  Timing timing;
  Metrics train; ///< as the batches were met
  std::optional<Metrics> test;
  /// Its loss is weighted as that of training is. Test samples all count the same.
  std::optional<Metrics> validation = std::nullopt;
  double weight_decay = 0; ///< one that Talus has chosen grows if the network overfits
};

/// Called on every rank after each epoch.
using EpochCallback = std::function<void(const EpochReport&)>;

/// How a Trainer takes further samples.
struct Round {
  /// Over all the rows that it keeps. By default they follow from the share of the new ones.
  int epochs = automatic;
  /// Over all ranks. Beyond them, it forgets earlier rows at random.
  std::int64_t most_rows = 1 << 18;
};

/// Trains a multilayer perceptron, with each batch spread over the ranks.
class Trainer {
public:
  /// A copy of everything that `step` changes, for as many ranks as made it.
  struct State;
  class Impl; ///< opaque

  /// The samples' Views may be shared, and must not change while the trainer lives.
  Trainer(const Context& context, Samples train, const Options& options = {},
          const std::optional<Samples>& test = std::nullopt);
  /// The same, but it goes on from a model, and keeps its shape, its classes and its
  /// standardisation. Read the samples with `Model::reading`.
  Trainer(const Context& context, Samples train, const Options& options,
          const std::optional<Samples>& test, const Model& start);
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// Runs one epoch. Throws an Error if it diverges.
  EpochReport step();

  /// Adds dense samples to those of training, and a round of epochs to `options().epochs`. The
  /// optimiser keeps its state, the schedule starts again, and early stopping ends. A rank may have
  /// no rows.
  void add(const Samples& samples, const Round& round = {});
  /// `add` for Views in any memory, as `Samples::from_views` takes them, and then the round's
  /// steps.
  template <class Features, class Labels>
  void learn(const Features& features, const Labels& labels, const Round& round = {}) {
    add(Samples::from_views(features, labels), round);
    while (epoch() < options().epochs)
      step();
  }
  /// Gives the present weights, scaling and range to a `predictor` of this network, and to all its
  /// copies. The weights stay on the device. No kernel may be using it. On this rank alone.
  template <int MaxWidth>
  void update(const Predictor<MaxWidth>& predictor) const {
    update(predictor.network_);
  }

  /// Measures the parameters as they are now, on the training samples.
  Metrics evaluate();
  /// The same on the test samples, if there are any.
  std::optional<Metrics> evaluate_test();
  std::optional<Metrics> evaluate_validation();
  /// Of the test set, or else of the validation set, if there is one.
  std::optional<Assessment> assess();
  /// A message if the model is no better than the trivial predictor on that set, or without one
  /// on the training samples.
  std::optional<std::string> shortfall();

  /// A copy of the parameters. Throws an Error if training has made them far worse than none.
  Model model() const;

  std::shared_ptr<const State> state() const;
  /// The state brings its standardisation of the features, since its weights depend on that.
  void restore(const State& state);
  /// Writes the file of `Options::checkpoint`, for a loop of your own. A new Trainer goes on from
  /// it if `Checkpointing::resume` is set. Only `train` stores the best state for `patience`.
  void checkpoint() const;

  /// With all that was chosen.
  const Options& options() const;
  /// What has been decided or is doubtful, and what makes training slow here, for the user to see.
  std::vector<std::string> notes() const;
  /// Epochs done.
  int epoch() const;

private:
  friend Impl& impl_of(Trainer& trainer) { return *trainer.impl_; }
  void update(const detail::PackedNetwork& network) const;

  std::unique_ptr<Impl> impl_;
};

/// Steps until `Options::epochs` or `Options::max_seconds` is reached. With checkpoints, it may
/// throw Suspended.
Model train(Trainer& trainer, const EpochCallback& on_epoch = {});

/// With `Options::patience` and no `validation_fraction`, it holds out a random tenth of the data
/// as the test set.
Model train(const Context& context, Samples samples, const Options& options = {},
            const EpochCallback& on_epoch = {});

using Job = BasicJob<Model, Samples, Options>;
void add_options(OptionTable& table, Job& job);
Result<Model> run(const Context& context, Job job, const Observer& observer = {});

/// `run` for samples that come in parts. `state` is null for the first. For each later one, it is
/// what the last call left, and `job.start` is that call's model. It acts as `Trainer::add` does.
Result<Model> run_part(const Context& context, Job job,
                       std::shared_ptr<const Trainer::State>& state, const Observer& observer = {});

/// The RMSE and R² of the first outputs of a regression, as a run reports them.
std::string fit_text(const Metrics& metrics);

} // namespace talus::mlp
