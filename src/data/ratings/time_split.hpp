#pragma once

#include "data/ratings/ratings_data.hpp"

#include <talus/io/split.hpp>

namespace talus::data {

/// For each of this rank's entries, whether a `split` by time holds it out. Collective.
std::vector<bool> latest_entries(const Communicator& comm, const RatingsData& data,
                                 const Split& split);

} // namespace talus::data
