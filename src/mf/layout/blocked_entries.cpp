#include "mf/layout/blocked_entries.hpp"

#include "comm/exchange.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/tally.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <numeric>

namespace talus::mf {
namespace {

template <class Scalar>
PlacedEntries<Scalar> place(io::EntryList entries, const PerSide<std::vector<io::Index>>& positions,
                            Scaling scaling) {
  PlacedEntries<Scalar> placed(entries.pieces());
  run_on_host("talus::mf::place_entries", entries.pieces(), [&](int piece) {
    placed.allocate_piece(piece, entries.piece(piece).size());
    std::ranges::transform(entries.piece(piece), placed.piece(piece).begin(), [&](io::Entry entry) {
      const auto value = static_cast<Scalar>((entry.value - scaling.mean) / scaling.scale);
      // Adding 0 turns -0 into 0, so that cells that compare equal have equal bits.
      return PlacedEntry<Scalar>{positions.rows[entry.row],
                                 {positions.columns[entry.column], value + 0}};
    });
    entries.free_piece(piece);
  });
  return placed;
}

template <class Scalar>
PlacedEntries<Scalar> send_to_row_owners(const Communicator& comm, const Grid& grid,
                                         PlacedEntries<Scalar> entries) {
  std::vector<io::Index> first_rows(grid.active_ranks);
  for (int rank = 0; rank < grid.active_ranks; ++rank)
    first_rows[rank] = grid.rows.start(grid.blocks_of(rank).begin);
  return comm::redistribute(comm, std::move(entries), [&](const PlacedEntry<Scalar>& entry) {
    return interval_of(first_rows, entry.row);
  });
}

/// Sorts by column, then by value, and counts the repeated columns. A radix sort, since comparisons
/// would mispredict at every step.
template <class Scalar>
std::int64_t sort_row(std::span<Cell<Scalar>> row, int column_bits,
                      std::vector<Cell<Scalar>>& scratch) {
  const auto before = [](const Cell<Scalar>& a, const Cell<Scalar>& b) {
    return a.column != b.column ? a.column < b.column : a.value < b.value;
  };
  if (row.size() > 24) {
    const int passes = static_cast<int>(divide_up(column_bits, 8));
    const int bits = static_cast<int>(divide_up(column_bits, passes));
    const io::Index digits = io::Index{1} << bits;
    scratch.resize(std::max(scratch.size(), row.size()));
    for (int shift = 0; shift < column_bits; shift += bits) {
      std::array<std::size_t, 256> next; // NOLINT(*-member-init): only `digits` are used
      std::fill_n(next.begin(), digits, 0);
      for (const auto& cell : row)
        ++next[cell.column >> shift & (digits - 1)];
      std::exclusive_scan(next.begin(), next.begin() + digits, next.begin(), std::size_t{0});
      for (const auto& cell : row)
        scratch[next[cell.column >> shift & (digits - 1)]++] = cell;
      std::copy_n(scratch.begin(), row.size(), row.begin());
    }
  }
  const auto count_unordered = [&] {
    std::int64_t count = 0;
    for (std::size_t i = 1; i < row.size(); ++i)
      count += row[i - 1].column < row[i].column ? 0 : 1;
    return count;
  };
  if (count_unordered() == 0)
    return 0;
  std::ranges::sort(row, before);
  return count_unordered();
}

/// Calls `visit(column_block, run)` for the runs of `rows`, in order.
template <class Scalar, class Visit>
void for_each_run(const Cell<Scalar>* cells, const std::vector<std::int64_t>& starts, Range rows,
                  const Partition& columns, Visit visit) {
  for (std::int64_t row = rows.begin; row < rows.end; ++row)
    for (std::int64_t first = starts[row]; first < starts[row + 1];) {
      const int block = columns.block_at(cells[first].column);
      const auto* end = std::partition_point(
          cells + first, cells + std::min(starts[row + 1], first + Run::longest),
          [&](const Cell<Scalar>& cell) { return cell.column <= columns.spare(block); });
      const auto length = static_cast<std::uint32_t>(end - (cells + first));
      visit(block, Run{first, static_cast<io::Index>(row), length});
      first += length;
    }
}

} // namespace

template <class Scalar>
PlacedEntries<Scalar>
place_entries(const Communicator& comm, const Grid& grid, io::EntryList entries,
              const PerSide<std::vector<io::Index>>& positions, Scaling scaling) {
  PlacedEntries<Scalar> placed;
  comm.agree([&] { placed = place<Scalar>(std::move(entries), positions, scaling); });
  return send_to_row_owners(comm, grid, std::move(placed));
}

template <class Scalar>
SortedEntries<Scalar> sort_entries(const Grid& grid, int rank, PlacedEntries<Scalar> entries) {
  const ProfilingRegion region("talus::mf::sort_entries");
  const Range rows = grid.positions_of(Side::rows, rank);
  const auto cells = allocate<HostVector<Cell<Scalar>>>("talus::mf::cells", entries.size());
  auto starts = group_pieces(
      std::move(entries), rows.size(),
      [=](const PlacedEntry<Scalar>& entry) { return entry.row - rows.begin; },
      [to = cells.data()](const PlacedEntry<Scalar>& entry, std::int64_t at) {
        to[at] = entry.cell;
      });

  const int column_bits = std::bit_width(grid.columns.start(grid.size));
  std::atomic<std::int64_t> repeats = 0;
  run_on_host("talus::mf::sort_rows", host_threads(), [&](int thread) {
    std::int64_t count = 0;
    std::vector<Cell<Scalar>> scratch;
    const Range own = share(rows.size(), thread, host_threads());
    for (std::int64_t row = own.begin; row < own.end; ++row)
      count += sort_row(std::span(cells.data() + starts[row], cells.data() + starts[row + 1]),
                        column_bits, scratch);
    repeats += count;
  });
  return {cells, std::move(starts), repeats};
}

template <class Scalar>
BlockedEntries<Scalar> make_blocks(const ExecutionSpace& space, const Grid& grid, int rank,
                                   const SortedEntries<Scalar>& sorted) {
  const Range blocks = grid.blocks_of(rank);
  const Range rows = grid.positions_of(Side::rows, rank);
  const auto visit_runs = [&](const auto& visit) {
    run_on_host("talus::mf::find_runs", static_cast<int>(blocks.size()), [&](int i) {
      const Range own{grid.rows.start(blocks.begin + i) - rows.begin,
                      grid.rows.start(blocks.begin + i + 1) - rows.begin};
      for_each_run(sorted.cells.data(), sorted.starts, own, grid.columns,
                   [&](int j, const Run& run) { visit(i * grid.size + j, run); });
    });
  };
  std::vector<std::int64_t> first_run(blocks.size() * grid.size + 1);
  visit_runs([&](int block, const Run&) { ++first_run[block + 1]; });
  std::partial_sum(first_run.begin(), first_run.end(), first_run.begin());
  std::vector<std::int64_t> next = first_run;
  const auto runs = allocate<HostVector<Run>>("talus::mf::runs", next.back());
  visit_runs([&](int block, const Run& run) { runs(next[block]++) = run; });
  return {mirrored<MemorySpace>(space, sorted.cells), mirrored<MemorySpace>(space, runs),
          std::move(first_run), sorted.repeats};
}

template PlacedEntries<float> place_entries(const Communicator&, const Grid&, io::EntryList,
                                            const PerSide<std::vector<io::Index>>&, Scaling);
template PlacedEntries<double> place_entries(const Communicator&, const Grid&, io::EntryList,
                                             const PerSide<std::vector<io::Index>>&, Scaling);
template SortedEntries<float> sort_entries(const Grid&, int, PlacedEntries<float>);
template SortedEntries<double> sort_entries(const Grid&, int, PlacedEntries<double>);
template BlockedEntries<float> make_blocks(const ExecutionSpace&, const Grid&, int,
                                           const SortedEntries<float>&);
template BlockedEntries<double> make_blocks(const ExecutionSpace&, const Grid&, int,
                                            const SortedEntries<double>&);

} // namespace talus::mf
