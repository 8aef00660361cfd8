#pragma once

#include "mlp/learner.hpp"
#include "mlp/step.hpp"
#include "mlp/training/host_rows.hpp"
#include "mlp/training/overfitting.hpp"
#include "mlp/training/setup.hpp"

#include <talus/mlp/trainer.hpp>

namespace talus::mlp {

struct Progress {
  int epoch = 0;
  std::int64_t updates = 0;
  double loss = 0;
  double start_loss = 0;
  Overfitting overfitting = {};
};

/// The epochs that the latest samples have brought.
struct RoundPlan {
  int start = 0;
  int end = 0;
  double share = 1; ///< of a whole run's step, and by default of its epochs
};

struct Trainer::State {
  Progress progress;
  Scaling scaling;
  std::vector<HostVector<float>> layers;
  /// For each bucket, the optimiser's values for this rank's chunk: all of one kind, then the next.
  std::vector<HostVector<float>> optimizer;
  // Only `run_part` fills in the rest, since `restore` changes no samples.
  SampleSet rows = {};
  Options first_options = {};
  OptionNames chosen = {};
};

class Trainer::Impl {
public:
  // trainer.cpp
  Impl(const Context& context, Setup setup, const std::optional<Samples>& test);
  std::optional<Metrics> measure(const std::optional<SampleSet>& set);
  /// As the network sees it, so that it does not depend on the labels' units.
  double measure_train_loss() { return score_on(train_set)[0] / static_cast<double>(samples); }
  std::vector<double> score_on(const SampleSet& set);
  void require_loss_below(double factor) const;

  // epoch.cpp
  EpochReport step();

  // rounds.cpp
  void add(const Samples& more, const Round& wish);
  /// Takes over an `earlier` trainer's state and rows, and adds its own rows to them.
  void go_on_after(const State& earlier);
  /// This rank's strata, of so many rows in all.
  Range own_rows(std::int64_t total) const;
  /// Each rank has its `own_rows`.
  void train_on(SampleSet rows);
  void follow(const RoundPlan& plan);

  // checkpoint.cpp
  State state() const;
  void restore(const State& state);
  /// Like `state`, but in the backend's memory. Calling the result restores it.
  std::function<void()> snapshot();
  void checkpoint(const train::CheckpointTarget& target) const;
  /// From the checkpoint's file with `suffix` after its name. False if there is none.
  bool resume(const std::string& suffix);

  Context context;
  const Communicator& comm;
  Options options;
  std::int64_t samples;
  std::int64_t batch;
  Range strata; // this rank's rows of each batch
  Ring ring;
  Vector<double> sums;
  Learner learner;
  RingReduction reduction;
  SampleSet train_set;
  std::optional<SampleSet> test_set;
  std::optional<SampleSet> validation_set;
  std::vector<Vector<float>> optimizer; // for this rank's chunk of each bucket
  Progress progress;
  train::RunIdentity identity;
  Scaling measured_scaling; // a restored state may bring another
  OptionNames chosen;
  std::vector<std::string> notes;
  bool starts_from_model;
  Options first_options = options; // before any round has changed them
  RoundPlan round;
  bool has_added_rows = false;

private:
  void append(const SampleSet& more, const Round& wish);
  void resume_round(const train::CheckpointFile& file);
  /// The options of one run on all the rows that it now has.
  Options whole_run() const;
  void follow_drift(const HostRows& rows);
  double weight_decay() const {
    return options.optimizer.weight_decay * progress.overfitting.decay_factor;
  }
  double step_at(std::int64_t position, std::int64_t steps) const;
  template <class Timed>
  void fused_step(const network::Fused& fused, const network::Batch& batch,
                  const network::RowLoss& loss, Timed timed);
  void clip();
  void update(const network::Bucket& bucket, Ring::Chunk chunk);
  void sum_over_ranks(std::span<double> values);
  std::vector<double> total_score();
  Timing join_times(double seconds, double compute, double communicate);

  std::vector<Vector<float>> own_gradient_; // this rank's chunk of each bucket
  Matrix<const float> terms_;               // of the gradient, which the next update adds
  std::int64_t first_sample_ = 0;
  double step_size_ = 0;
  double updating_ = 0; // seconds
};

blas::Rounding rounding_of(Precision precision);

} // namespace talus::mlp
