#pragma once

#include "data/ratings/ratings_data.hpp"
#include "mf/model/model_data.hpp"
#include "train/checkpoint_file.hpp"

#include <talus/mf/options.hpp>

// What a checkpoint of a factorization holds.
namespace talus::mf {

/// Does not depend on the order of the entries, nor on the ranks. Collective.
train::RunIdentity identity_of(const Communicator& comm, const data::RatingsData& train,
                               const Options& options);

/// They point into `records`.
std::vector<io::TensorPart> record_tensors(const PerSide<MatrixSlice>& records);

/// This rank's even share. Collective.
MatrixSlice read_records(const Communicator& comm, const train::CheckpointFile& file, Side side);

} // namespace talus::mf
