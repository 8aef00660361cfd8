#pragma once

#include <cstdint>
#include <limits>

namespace talus::io {

/// The number of a row or a column.
using Index = std::uint32_t;
inline constexpr Index no_index = std::numeric_limits<Index>::max();
/// Leaves room below `no_index` for a spare row in each block of a grid.
inline constexpr std::int64_t most_indices = 4'000'000'000;

} // namespace talus::io
