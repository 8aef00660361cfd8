#pragma once

#include "data/ratings/ratings_data.hpp"

#include <talus/io/read_options.hpp>

namespace talus::data {

/// Applies a `rule` other than `keep` to the entries of all ranks, and returns how many repeated an
/// earlier pair. What is left of a pair takes the place of its first entry. Collective.
std::int64_t resolve_repeats(const Communicator& comm, RatingsData& data, Repeats rule);

/// For counts: sums up each pair that has a negative one, and keeps what is above 0. Collective.
void cancel_returns(const Communicator& comm, RatingsData& data);

/// For the user.
std::string describe_repeats(const std::string& source, std::int64_t count, Repeats rule);

} // namespace talus::data
