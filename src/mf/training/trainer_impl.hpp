#pragma once

#include "mf/solvers/solver.hpp"
#include "mf/training/setup.hpp"

#include <talus/mf/trainer.hpp>

namespace talus::mf {

/// Sums over all entries, in scaled units.
struct Loss {
  double squared_error = 0;
  double penalty = 0;
  bool exact = false;
  std::optional<double> test_error = std::nullopt;
  std::optional<double> validation_error = std::nullopt;
  std::optional<double> test_ndcg = std::nullopt;
  std::optional<double> validation_ndcg = std::nullopt;

  double total() const { return squared_error + penalty; }
};

/// What an epoch hands to the next, apart from the parameters.
struct Progress {
  int epoch = 0;
  double step = 0;
  std::optional<Loss> loss;
  /// The loss at the start point, or of predicting zeros if that is more. Far above it is failure.
  double tolerable_loss = 0;
};

struct Trainer::State {
  Progress progress;
  PerSide<MatrixSlice> records;
};

class Trainer::Impl {
public:
  // trainer.cpp
  /// `start` may be null.
  Impl(const Context& context, Setup setup, const Model* start);
  EpochReport step();
  Solver& solver_for_pass() const;
  Model collect_model() const;

  // measures.cpp
  /// The training error is measured unless it is given.
  Loss measure(std::optional<double> running_error) const;
  /// Measures the start point if nothing has been measured yet.
  Loss latest_loss();
  void require_loss_below(double factor) const;
  Metrics metrics(const Loss& loss) const;

  // checkpoint.cpp
  State state() const {
    return {progress, {solver->everything(Side::rows), solver->everything(Side::columns)}};
  }
  void restore(const State& state);
  /// Like `state`, but in the backend's memory. Calling the result restores it.
  std::function<void()> snapshot();
  void checkpoint(const train::CheckpointTarget& target);
  void resume(const train::CheckpointFile& file);
  /// From the checkpoint's file with `suffix` after its name. False if there is none.
  bool resume(const std::string& suffix);

  Context context;
  Options options;
  Scaling scaling;
  data::ValueStatistics values;
  data::ValueStatistics test_values;
  data::ValueStatistics validation_values;
  PerSide<data::Ids> ids;
  std::unique_ptr<Solver> solver;
  Progress progress;
  train::RunIdentity identity;
  std::vector<std::string> warnings;
  std::vector<std::string> notes;
  io::Metadata metadata; ///< of the model, beyond the options
  PerSide<UnusedIds> unused;
  std::shared_ptr<const EntriesByRow> history;
  std::shared_ptr<const Links> neighbors;
  std::vector<ColdStart> cold_starts;
  // For the NDCG, which is measured through a Model.
  std::optional<Ratings> test;
  std::optional<Ratings> validation;
  std::shared_ptr<const EntriesByRow> trained; ///< the history without `validation`
  bool has_entries = true;
  bool starts_from_model;
};

} // namespace talus::mf
