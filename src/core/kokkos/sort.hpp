#pragma once

#include "core/kokkos/spans.hpp"

// Sorting and searching in the backend's memory. Kokkos::sort takes no comparison before 4.2, and
// goes through the host unless Kokkos was built with the vendor's library.
namespace talus {

/// The first of `begin` .. `end - 1` for which `holds` is false, or `end`. Those for which it is
/// true must come first.
template <class Predicate>
KOKKOS_FUNCTION std::int64_t partition_point(std::int64_t begin, std::int64_t end,
                                             const Predicate& holds) {
  while (begin < end)
    if (const std::int64_t middle = begin + (end - begin) / 2; holds(middle))
      begin = middle + 1;
    else
      end = middle;
  return begin;
}

/// Merges neighbouring sorted sequences of `length` items. Each piece of the result finds its
/// sources by a binary search (Odeh and others, "Merge path", 2012).
template <class T, class Less>
struct MergePairs {
  static constexpr std::int64_t longest_piece = 16;

  const T* from;
  T* to;
  std::int64_t count;
  std::int64_t length;
  std::int64_t piece_length;
  Less less;

  KOKKOS_FUNCTION void operator()(std::int64_t first_piece, std::int64_t end_piece) const {
    const auto lower = [](std::int64_t a, std::int64_t b) { return a < b ? a : b; };
    for (std::int64_t piece = first_piece; piece < end_piece; ++piece) {
      const std::int64_t first = piece * piece_length;
      const std::int64_t begin = first - first % (2 * length);
      const std::int64_t middle = lower(begin + length, count);
      const std::int64_t end = lower(middle + length, count);
      std::int64_t left = partition_point(
          first - lower(first - begin, end - middle), lower(first, middle),
          [&](std::int64_t at) { return !less(from[middle + first - at - 1], from[at]); });
      std::int64_t right = middle + first - left;
      for (std::int64_t at = first; at < lower(first + piece_length, end); ++at)
        to[at] = left == middle || (right < end && less(from[right], from[left])) ? from[right++]
                                                                                  : from[left++];
    }
  }
};

/// Launches a stable sort of `items`. `spare` must be as long, and the two may change places.
template <class T, class Less>
void stable_sort(const ExecutionSpace& space, Vector<T>& items, Vector<T>& spare, Less less) {
  using Merge = MergePairs<T, Less>;
  const auto count = static_cast<std::int64_t>(items.size());
  for (std::int64_t length = 1; length < count; length *= 2) {
    const std::int64_t piece = std::min(2 * length, Merge::longest_piece);
    for_each_span("talus::core::merge", space, divide_up(count, piece), {256, piece},
                  Merge{items.data(), spare.data(), count, length, piece, less});
    std::swap(items, spare);
  }
}

} // namespace talus
