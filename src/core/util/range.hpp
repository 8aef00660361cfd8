#pragma once

#include <Kokkos_Macros.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace talus {

/// The integers from `begin` up to, but not including, `end`.
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  constexpr std::int64_t size() const { return end - begin; }
};

/// Part `part` of `total` items that are cut into `parts` ranges, the longer ones first.
constexpr Range share(std::int64_t total, std::int64_t part, std::int64_t parts) {
  const auto start = [&](std::int64_t p) {
    return p * (total / parts) + std::min(p, total % parts);
  };
  return {start(part), start(part + 1)};
}

/// The part whose `share` holds `item`.
KOKKOS_INLINE_FUNCTION constexpr int share_owner(std::int64_t total, std::int64_t item,
                                                 std::int64_t parts) {
  const std::int64_t shorter = total / parts;
  const std::int64_t longer_parts = total % parts;
  return static_cast<int>(item < longer_parts * (shorter + 1) ? item / (shorter + 1)
                                                              : (item - longer_parts) / shorter);
}

/// The last i with `starts[i] <= item`. `starts` ascends, and begins at or below `item`.
template <class T>
int interval_of(const std::vector<T>& starts, std::int64_t item) {
  return static_cast<int>(std::upper_bound(starts.begin(), starts.end(), item) - starts.begin()) -
         1;
}

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

} // namespace talus
