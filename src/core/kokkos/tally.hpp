#pragma once

#include "core/kokkos/host_threads.hpp"
#include "core/memory/piece_list.hpp"

#include <algorithm>
#include <utility>

namespace talus {

/// Calls `count(item, tally)` for the items of `list`. Of n tallies, number w has pieces w, w + n,
/// ...
template <class List, class Count>
std::vector<std::vector<std::int64_t>> tally_with(const List& list, std::size_t bins, Count count) {
  // Each worker has counters for all bins. Together they must not outweigh the list.
  const auto affordable = static_cast<std::size_t>(list.size()) / (bins + 1);
  const int workers = std::clamp(static_cast<int>(std::min<std::size_t>(list.pieces(), affordable)),
                                 1, std::min(host_threads(), 16));
  std::vector<std::vector<std::int64_t>> tallies(workers);
  run_on_host("talus::tally", workers, [&](int worker) {
    std::vector<std::int64_t> tally(bins);
    for (int piece = worker; piece < list.pieces(); piece += workers)
      list.for_each_in(piece, [&](const auto& item) { count(item, tally.data()); });
    tallies[worker] = std::move(tally);
  });
  return tallies;
}

/// Counts them by `bin_of(item)`.
template <class List, class BinOf>
std::vector<std::vector<std::int64_t>> tally_pieces(const List& list, std::size_t bins,
                                                    BinOf bin_of) {
  return tally_with(list, bins, [&](const auto& item, auto* tally) { ++tally[bin_of(item)]; });
}

/// A counting sort of `list`, which it frees as it goes. `place(item, at)` puts an item where it
/// belongs. Returns where each bin starts, and then the end.
template <class T, class BinOf, class Place>
std::vector<std::int64_t> group_pieces(PieceList<T> list, std::size_t bins, BinOf bin_of,
                                       Place place) {
  auto cursors = tally_pieces(list, bins, bin_of);
  const auto workers = static_cast<int>(cursors.size());
  std::vector<std::int64_t> starts(bins + 1);
  std::int64_t next = 0;
  for (std::size_t bin = 0; bin < bins; starts[++bin] = next)
    for (auto& cursor : cursors)
      next += std::exchange(cursor[bin], next);

  run_on_host("talus::group", workers, [&](int worker) {
    for (int piece = worker; piece < list.pieces(); piece += workers) {
      for (const T& item : list.piece(piece))
        place(item, cursors[worker][bin_of(item)]++);
      list.free_piece(piece);
    }
  });
  return starts;
}

} // namespace talus
