#include "mf/layout/blocked_entries.hpp"

#include "comm/exchange.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <numeric>

namespace talus::mf {
namespace {

/// Sorts by column, then by value, and counts the repeated columns. A radix sort, since comparisons
/// would mispredict at every step.
template <class Scalar>
std::int64_t sort_row(std::span<Cell<Scalar>> row, int column_bits,
                      std::vector<Cell<Scalar>>& scratch) {
  const auto before = [](const Cell<Scalar>& a, const Cell<Scalar>& b) {
    return a.column != b.column ? a.column < b.column : a.value < b.value;
  };
  if (row.size() > 24 && row.size() <= UINT32_MAX) {
    // Two digits at a time, so that the cells go to the scratch and back, and are counted once.
    const int bits = static_cast<int>(divide_up(column_bits, 2 * divide_up(column_bits, 16)));
    const io::Index digits = io::Index{1} << bits;
    scratch.resize(std::max(scratch.size(), row.size()));
    for (int shift = 0; shift < column_bits; shift += 2 * bits) {
      const auto low = [=](const Cell<Scalar>& cell) {
        return cell.column >> shift & (digits - 1);
      };
      const auto high = [=](const Cell<Scalar>& cell) {
        return cell.column >> (shift + bits) & (digits - 1);
      };
      std::array<std::array<std::uint32_t, 2>, 256>
          next; // NOLINT(*-member-init): only `digits` are used
      std::fill_n(next.begin(), digits, std::array<std::uint32_t, 2>{});
      for (const auto& cell : row) {
        ++next[low(cell)][0];
        ++next[high(cell)][1];
      }
      std::array<std::uint32_t, 2> start{};
      for (auto& counts : std::span(next).first(digits))
        counts = std::exchange(start, {start[0] + counts[0], start[1] + counts[1]});
      for (const auto& cell : row)
        scratch[next[low(cell)][0]++] = cell;
      for (const auto& cell : std::span(scratch).first(row.size()))
        row[next[high(cell)][1]++] = cell;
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

/// Sorts entries by row in two steps. The first groups each piece of the list by bands of rows, in
/// place. The second gathers one band after another. Its writes then stay within the cache, and the
/// list shrinks as fast as the cells grow.
template <class Scalar>
class BandSort {
public:
  BandSort(PlacedEntries<Scalar> entries, Range rows, int column_bits)
      : entries_(std::move(entries)), rows_(rows), column_bits_(column_bits),
        shift_(std::max(
            0, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(rows.size()))) - 8)),
        bands_(static_cast<int>(divide_up(rows.size(), std::int64_t{1} << shift_))),
        cuts_(entries_.list.pieces()),
        sorted_{allocate<HostVector<Cell<Scalar>>>("talus::mf::cells", entries_.size()),
                std::vector<std::int64_t>(rows.size() + 1)} {}

  SortedEntries<Scalar> run() && {
    group_pieces();
    const int round = std::max(16, 2 * host_threads());
    for (int first = 0; first < bands_; first += round) {
      const int end = std::min(first + round, bands_);
      std::atomic<int> next = first;
      run_on_host("talus::mf::sort_rows", host_threads(), [&](int) {
        for (int band = next++; band < end; band = next++)
          gather(band);
      });
      for (int piece = 0; piece < entries_.list.pieces(); ++piece)
        entries_.list.free_front(piece, cuts_[piece][end]);
    }
    sorted_.starts.back() = static_cast<std::int64_t>(sorted_.cells.size());
    sorted_.repeats = repeats_;
    return std::move(sorted_);
  }

private:
  std::int64_t row_of(const io::Entry& entry) const { return entries_.row_of(entry) - rows_.begin; }

  void group_pieces() {
    std::atomic<int> next = 0;
    run_on_host("talus::mf::group_pieces", host_threads(), [&](int) {
      io::EntryList::Scratch scratch;
      for (int piece = next++; piece < entries_.list.pieces(); piece = next++)
        cuts_[piece] = entries_.list.group_piece(
            piece, bands_, [&](const io::Entry& entry) { return row_of(entry) >> shift_; },
            scratch);
    });
  }

  template <class Visit>
  void for_each_in(int band, Visit visit) const {
    for (int piece = 0; piece < entries_.list.pieces(); ++piece)
      entries_.list.for_each_in(piece, {cuts_[piece][band], cuts_[piece][band + 1]}, visit);
  }

  void gather(int band) {
    const std::int64_t first = std::int64_t{band} << shift_;
    std::vector<std::int64_t> next(std::min(std::int64_t{1} << shift_, rows_.size() - first));
    for_each_in(band, [&](const io::Entry& entry) { ++next[row_of(entry) - first]; });
    std::int64_t before = 0;
    for (const std::vector<std::int64_t>& cuts : cuts_)
      before += cuts[band];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), before);
    std::ranges::copy(next, &sorted_.starts[first]);

    Cell<Scalar>* cells = sorted_.cells.data();
    for_each_in(band, [&](const io::Entry& entry) {
      cells[next[row_of(entry) - first]++] = entries_.cell_of(entry);
    });
    std::vector<Cell<Scalar>> scratch;
    std::int64_t repeats = 0;
    for (std::int64_t i = 0; i < std::ssize(next); ++i)
      repeats += sort_row(std::span(cells + sorted_.starts[first + i], cells + next[i]),
                          column_bits_, scratch);
    repeats_ += repeats;
  }

  PlacedEntries<Scalar> entries_;
  Range rows_;
  int column_bits_;
  int shift_; ///< a band has two to this power of rows
  int bands_;
  std::vector<std::vector<std::int64_t>> cuts_; ///< where each band starts in each piece
  SortedEntries<Scalar> sorted_;
  std::atomic<std::int64_t> repeats_ = 0;
};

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
  if (comm.size() == 1)
    return {std::move(entries), positions, scaling};
  std::vector<io::Index> first_rows(grid.active_ranks);
  for (int rank = 0; rank < grid.active_ranks; ++rank)
    first_rows[rank] = grid.rows.start(grid.blocks_of(rank).begin);
  const auto owner = [&](const io::Entry& entry) { return interval_of(first_rows, entry.row); };
  io::EntryList arrived;
  std::vector<io::Entry> sent;
  const std::int64_t rounds = comm.max(std::int64_t{entries.pieces()});
  for (int piece = 0; piece < rounds; ++piece, sent.clear()) {
    if (piece < entries.pieces()) {
      entries.for_each_in(piece, [&](const io::Entry& entry) {
        sent.push_back({positions.rows[entry.row], positions.columns[entry.column], entry.value});
      });
      entries.free_piece(piece);
    }
    comm::deliver(comm, sent, owner, [&](const io::Entry& entry) { arrived.push_back(entry); });
  }
  return {std::move(arrived), {}, scaling};
}

template <class Scalar>
SortedEntries<Scalar> sort_entries(const Grid& grid, int rank, PlacedEntries<Scalar> entries) {
  const ProfilingRegion region("talus::mf::sort_entries");
  return BandSort<Scalar>(std::move(entries), grid.positions_of(Side::rows, rank),
                          std::bit_width(grid.columns.start(grid.size)))
      .run();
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
