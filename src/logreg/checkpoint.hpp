#pragma once

#include "optim/descent.hpp"
#include "train/checkpoint_file.hpp"

#include <talus/io/dataset.hpp>
#include <talus/logreg/options.hpp>

// What a checkpoint of logistic regression holds. The coordinator writes and reads it alone.
namespace talus::detail {

/// Is the same for all exact schemes and any workers. `options` have their defaults filled in, but
/// for the step, whose last bits depend on the ranks. Collective.
RunIdentity identity_of(const Communicator& comm, const Dataset& train,
                        const logreg::Options& options);

/// `alone` has this rank only.
void write_descent(const Communicator& alone, const CheckpointTarget& target,
                   const RunIdentity& identity, const DescentState& state);

/// `state` gives the sizes. On this rank alone.
DescentState read_descent(const CheckpointFile& file, int planned_iterations,
                          const DescentState& state);

} // namespace talus::detail
