#pragma once

#include "data/ratings/ratings_data.hpp"
#include "data/schema/names.hpp"

#include <talus/mf/options.hpp>

namespace talus::mf {

/// Whether the `method` takes the values for counts, and some are 0 or less.
inline bool has_returns(Method method, std::optional<double> min_value,
                        const data::RatingsData& ratings) {
  const bool called_counts =
      ratings.headings.size() > 2 && data::names_a_count(ratings.headings[2]);
  return ratings.has_values && ratings.statistics.count > 0 && ratings.statistics.minimum <= 0 &&
         is_implicit(method) && (called_counts || (method == Method::als && !min_value));
}

} // namespace talus::mf
