#pragma once

#include <talus/io/generate.hpp>
#include <talus/io/ratings.hpp>

namespace talus::data {

/// The training or the `test` entries that `generate_ratings` would write, in memory. Collective.
Ratings generated_ratings(const Context& context, const SyntheticRatings& spec, bool test);

} // namespace talus::data
