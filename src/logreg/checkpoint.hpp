#pragma once

#include "optim/descent.hpp"
#include "train/checkpoint_file.hpp"

#include <talus/io/dataset.hpp>
#include <talus/logreg/options.hpp>

// What a checkpoint of logistic regression holds. The coordinator writes and reads it alone.
namespace talus::logreg {

/// Is the same for all exact schemes and any workers. `options` are `Setup::identifying`, and
/// `train` is as the user gave it. Collective.
train::RunIdentity identity_of(const Communicator& comm, const Dataset& train,
                               const Options& options);

/// `alone` has this rank only.
void write_descent(const Context& alone, const detail::CheckpointTarget& target,
                   const train::RunIdentity& identity, const optim::DescentState& state);

/// `state` gives the sizes. On this rank alone.
optim::DescentState read_descent(const ExecutionSpace& space, const train::CheckpointFile& file,
                                 int planned_iterations, const optim::DescentState& state);

} // namespace talus::logreg
