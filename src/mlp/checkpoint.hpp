#pragma once

#include "mlp/model_data.hpp"
#include "train/checkpoint_file.hpp"

#include <talus/mlp/trainer.hpp>

// What a checkpoint of an MLP holds.
namespace talus::mlp {

struct Progress {
  int epoch = 0;
  std::int64_t updates = 0;
  double loss = 0;
  double start_loss = 0;
};

/// For each layer, the part that this rank updates.
using Chunks = std::vector<Ring::Chunk>;

struct TrainingState {
  Progress progress;
  Scaling scaling;
  std::vector<HostVector<float>> layers;
  /// For each layer, the optimiser's values for this rank's chunk: all of one kind, then the next.
  std::vector<HostVector<float>> optimizer;
};

/// An option of the checkpoints of runs on sparse samples.
inline constexpr const char* sparse_input_option = "sparse_input";
/// Likewise of those that have found an origin for a column.
inline constexpr const char* origins_option = "origins";

/// `options` have their defaults filled in. Collective.
train::RunIdentity identity_of(const Communicator& comm, const Samples& train,
                               const Options& options);

/// The file has whole layers, whatever the `chunks`. It has the features' scaling only if
/// that is not the one `measured` on the training set, which a resumed run measures again, and the
/// labels' only if they are scaled. Collective.
void write_state(const Communicator& comm, const detail::CheckpointTarget& target,
                 const Chunks& chunks, const Options& options, const train::RunIdentity& identity,
                 const Scaling& measured, const TrainingState& state);

/// Overwrites `state`, which must have its sizes and the measured scaling. Collective.
void read_state(const Communicator& comm, const Chunks& chunks, const Options& options,
                const train::CheckpointFile& file, TrainingState& state);

} // namespace talus::mlp
