#pragma once

#include "data/ratings/ratings_data.hpp"
#include "mf/model/model_data.hpp"

// How the training entries relate to those that are held out. All of it is collective.
namespace talus::mf {

/// How many entries each id of this rank's even share of a side has.
PerSide<std::vector<std::int64_t>> count_entries(const Communicator& comm,
                                                 const data::RatingsData& ratings);

/// Moves a `fraction` of the pairs out of `train`, but none in the history of `start`, which has
/// learnt those. No user or item loses its last entry.
Ratings hold_out_validation(const Communicator& comm, data::RatingsData& train,
                            const ModelData* start, double fraction, std::uint64_t seed);

/// A message if pairs of `test` are in `train` too. Of a large set, it checks an even sample.
std::optional<std::string> describe_overlap(const Communicator& comm,
                                            const data::RatingsData& train,
                                            const data::RatingsData& test, bool implicit);

} // namespace talus::mf
