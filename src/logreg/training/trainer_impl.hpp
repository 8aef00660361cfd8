#pragma once

#include "logreg/kernels/gradient.hpp"
#include "logreg/training/held_out.hpp"
#include "logreg/training/penalties.hpp"
#include "train/checkpoint_file.hpp"

#include <talus/logreg/trainer.hpp>

namespace talus::logreg {

struct Trainer::State {
  optim::DescentState descent;
};

class Trainer::Impl {
public:
  // trainer.cpp
  Impl(const Context& context, const Setup& setup, train::RunIdentity identity,
       const std::optional<Dataset>& test_rows);
  /// Throws an Error unless this rank is coordinating.
  optim::Descent& descent() const;

  // rounds.cpp
  IterationReport step();
  Evaluation evaluate(bool with_test);
  Vector<const double> model_point() const { return standardization.to_model(optimizer->point()); }

  // checkpoint.cpp
  State state() const { return {descent().state().copy(context.space())}; }
  void restore(const State& state) const { descent().restore(state.descent); }
  std::function<void()> snapshot() const {
    return [this, kept = state()] { restore(kept); };
  }
  void checkpoint(const train::CheckpointTarget& target) const;
  /// From the checkpoint's file with `suffix` after its name. False if there is none.
  bool resume(const std::string& suffix) const;

  const Context context;
  const Context alone{MPI_COMM_SELF, context.space()};
  const Options options;
  coding::Reducer reducer;
  const Schema schema;
  const train::RunIdentity identity;
  const std::int64_t rows;
  const double trivial_loss;
  const bool is_reweighted;
  const bool starts_from_model;
  const std::vector<std::string> notes;
  std::map<int, Gradient> partitions;
  std::function<void()> before_gradient; ///< may throw, and so let a worker end the run
  // These are rank 0's.
  Standardization standardization;
  std::unique_ptr<optim::Descent> optimizer;
  std::unique_ptr<Penalties> penalties;
  std::optional<HeldOut> test;
  std::optional<HeldOut> validation;
  bool is_coordinating = false;

private:
  void take_partitions(const Dataset& train);
  optim::Objective objective(IterationReport& report);
};

/// Is the same for all exact schemes and any workers. `options` are `Setup::identifying`, and
/// `train` is as the user gave it. Collective.
train::RunIdentity identity_of(const Communicator& comm, const Dataset& train,
                               const Options& options);

} // namespace talus::logreg
