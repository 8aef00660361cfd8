#pragma once

#include "io/ratings/ratings_data.hpp"

#include <talus/mf/options.hpp>

#include <map>
#include <string>

namespace talus::mf {

inline constexpr int largest_rank = 65'536;
inline constexpr int largest_grid = 4'096;

/// Every option that shapes the model, as text.
std::map<std::string, std::string> describe(const Options& options);

/// Whether the `method` takes the values for counts, and some are 0 or less.
bool has_returns(Method method, const io::RatingsData& ratings);

} // namespace talus::mf
