#pragma once

#include "io/ratings/ratings_data.hpp"
#include "mf/model/model_data.hpp"
#include "train/checkpoint_file.hpp"

#include <talus/mf/options.hpp>

// What a checkpoint of a factorization holds.
namespace talus::detail {

/// Does not depend on the order of the entries, nor on the ranks. Collective.
RunIdentity identity_of(const Communicator& comm, const RatingsData& train,
                        const mf::Options& options);

/// They point into `records`.
std::vector<TensorPart> record_tensors(const PerSide<MatrixSlice>& records);

/// This rank's even share. Collective.
MatrixSlice read_records(const Communicator& comm, const CheckpointFile& file, mf::Side side);

} // namespace talus::detail
