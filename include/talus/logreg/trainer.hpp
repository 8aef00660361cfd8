#pragma once

#include <talus/logreg/model.hpp>
#include <talus/logreg/options.hpp>
#include <talus/train/assessment.hpp>
#include <talus/train/job.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace talus::logreg {

struct Evaluation {
  double objective = 0;
  double log_loss = 0; ///< the objective without the penalty
  std::optional<Metrics> test;
  /// Its loss is weighted as that of training is. Test rows all count the same.
  std::optional<Metrics> validation = std::nullopt;
};

struct IterationReport {
  int iteration = 0;
  double step = 0; ///< for L-BFGS, what the line search took of its direction
  int rounds = 0;  ///< of the reducer; one, but for the start point and for line searches
  Timing timing;
  std::vector<std::optional<double>> reply_seconds; ///< of each worker, in the last round
  Evaluation evaluation;
};

/// Both are called on rank 0 alone, inside `Trainer::run`.
struct Callbacks {
  std::function<void(const IterationReport&)> on_iteration = {};
  /// Comes before anything waits for a straggler, so save the model here.
  std::function<void(const Model&)> on_finish = {};
};

/// Trains logistic regression by gradient coding. Rank 0 coordinates and holds the test set, and
/// the other ranks keep only their partitions. A rank that is alone does it all.
class Trainer {
public:
  /// A copy of everything that `step` changes.
  struct State;
  class Impl; ///< opaque

  /// The Views may be shared, and must not change while the trainer lives.
  Trainer(const Context& context, Dataset train, const Options& options = {},
          const std::optional<Dataset>& test = std::nullopt);
  /// The same, but it goes on from a model, and keeps its classes.
  /// Read the data with the model's `reading`.
  Trainer(const Context& context, Dataset train, const Options& options,
          const std::optional<Dataset>& test, const Model& start);
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// Rank 0 calls `coordinate` while the others work for it, as in `coding::Reducer::run`.
  void run(const std::function<void()>& coordinate);

  /// A copy of the parameters. Inside `run` it is rank 0's alone, which can save it without waiting
  /// for anyone. Outside, the call is collective, and so is the model.
  Model model() const;

  /// With the defaults that were chosen.
  const Options& options() const;
  const coding::Code& code() const;
  /// What has been decided or is doubtful, for the user to see.
  std::vector<std::string> notes() const;

  // The rest is for `coordinate`.

  /// Runs one iteration. Throws an Error if it diverges.
  IterationReport step();
  Evaluation evaluate();
  /// Of the test set, or else of the validation set, if there is one.
  std::optional<Assessment> assess();
  /// Iterations done.
  int iteration() const;
  /// Whether L-BFGS has reached its tolerance, or can find no lower point.
  bool converged() const;
  /// Whether it is the latter, and the gradient is too large for that point to be the optimum.
  bool stalled() const;
  /// A message if the model is no better than the trivial predictor on the set of `assess`, or
  /// without one on the training rows.
  std::optional<std::string> shortfall();

  std::shared_ptr<const State> state() const;
  void restore(const State& state);
  /// Writes the file of `Options::checkpoint`, for a loop of your own. A new Trainer goes on from
  /// it if `Checkpointing::resume` is set. Only `train` stores the best state for `patience`.
  void checkpoint() const;

private:
  friend Impl& impl_of(Trainer& trainer) { return *trainer.impl_; }

  std::unique_ptr<Impl> impl_;
};

/// Steps until it has converged, or has reached `Options::iterations` or `Options::max_seconds`.
/// With checkpoints, it may throw Suspended.
Model train(Trainer& trainer, const Callbacks& callbacks = {});

/// With `Options::patience` and no `validation_fraction`, it holds out a random tenth of the data
/// as the test set.
Model train(const Context& context, Dataset data, const Options& options = {},
            const Callbacks& callbacks = {});

using Job = BasicJob<Model, Dataset, Options>;
void add_options(OptionTable& table, Job& job);
Result<Model> run(const Context& context, Job job, const Observer& observer = {});

} // namespace talus::logreg
