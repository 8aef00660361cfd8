#include "mf/layout/windowed_entries.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"

#include <numeric>

namespace talus::mf {
namespace {

/// Cuts `lines`, whose entries begin at `starts`, into parts of about equally many entries.
/// Returns the first line of `part`.
std::int64_t first_line_of(const std::vector<std::int64_t>& starts, Range lines, int part,
                           int parts) {
  if (part == parts)
    return lines.end;
  const std::int64_t entry =
      starts[lines.begin] + share(starts[lines.end] - starts[lines.begin], part, parts).begin;
  return std::lower_bound(starts.begin() + lines.begin, starts.begin() + lines.end, entry) -
         starts.begin();
}

template <class Scalar>
void move_to_device(const ExecutionSpace& space, WindowedEntries<Scalar>& entries,
                    const HostVector<Cell<Scalar>>& cells, const HostVector<Run>& runs) {
  entries.cells = mirrored<MemorySpace>(space, cells);
  entries.runs = mirrored<MemorySpace>(space, runs);
}

/// Calls `visit(window, row, cell, starts_run)` for one worker's entries, in order.
template <class Scalar, class Visit>
void deal_out(const SortedEntries<Scalar>& sorted, Range rows, int windows,
              std::optional<Random> deal, Visit visit) {
  const Range cells{sorted.starts[rows.begin], sorted.starts[rows.end]};
  std::vector<Run> open(windows, {0, io::no_index, 0});
  for (auto row = static_cast<io::Index>(rows.begin); row < rows.end; ++row)
    for (std::int64_t at = sorted.starts[row]; at < sorted.starts[row + 1]; ++at) {
      const int window = deal ? static_cast<int>(deal->below(windows))
                              : share_owner(cells.size(), at - cells.begin, windows);
      Run& run = open[window];
      if (run.row != row || run.length == Run::longest)
        run = {0, row, 0};
      visit(window, row, sorted.cells(at), run.length++ == 0);
    }
}

/// Lists the distinct columns of `cells`, and renames them by their place in that list.
/// `places` has `no_index` for each column, before and after.
template <class Scalar>
std::vector<store::Key> list_columns(std::span<Cell<Scalar>> cells,
                                     std::vector<io::Index>& places) {
  std::vector<store::Key> keys;
  for (const Cell<Scalar>& cell : cells)
    if (std::exchange(places[cell.column], 0) == io::no_index)
      keys.push_back(cell.column);
  std::ranges::sort(keys);
  for (io::Index place = 0; place < keys.size(); ++place)
    places[keys[place]] = place;
  for (Cell<Scalar>& cell : cells)
    cell.column = places[cell.column];
  for (const store::Key key : keys)
    places[key] = io::no_index;
  return keys;
}

} // namespace

template <class Scalar>
WindowedEntries<Scalar> cut_by_column(const ExecutionSpace& space,
                                      const SortedEntries<Scalar>& sorted, const Partition& columns,
                                      int blocks, int workers) {
  std::vector<std::int64_t> starts(columns.start(blocks) + std::size_t{1});
  for (const Cell<Scalar>& cell : std::span(sorted.cells.data(), sorted.cells.size()))
    ++starts[cell.column + 1];
  std::int64_t run_count = 0;
  for (const std::int64_t count : starts)
    run_count += divide_up(count, Run::longest);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  const auto cells = allocate<HostVector<Cell<Scalar>>>("talus::mf::cells", sorted.cells.size());
  std::vector<std::int64_t> next = starts;
  for (io::Index row = 0; row + 1 < sorted.starts.size(); ++row)
    for (std::int64_t at = sorted.starts[row]; at < sorted.starts[row + 1]; ++at)
      cells(next[sorted.cells(at).column]++) = {row, sorted.cells(at).value};

  WindowedEntries<Scalar> result{true, workers, {}, {}, {0}, {0}, {}, sorted.repeats};
  const auto runs = allocate<HostVector<Run>>("talus::mf::runs", run_count);
  std::int64_t run = 0;
  for (int window = 0; window < blocks; ++window) {
    std::vector<store::Key>& keys = result.keys.emplace_back();
    const Range block{columns.start(window), columns.start(window + 1)};
    std::int64_t column = block.begin;
    for (int worker = 0; worker < workers; ++worker) {
      for (const std::int64_t end = first_line_of(starts, block, worker + 1, workers); column < end;
           ++column) {
        for (std::int64_t at = starts[column]; at < starts[column + 1]; at += Run::longest)
          runs(run++) = {at, static_cast<io::Index>(keys.size()),
                         static_cast<std::uint32_t>(
                             std::min<std::int64_t>(Run::longest, starts[column + 1] - at))};
        if (starts[column] < starts[column + 1])
          keys.push_back(column);
      }
      result.first_run.push_back(run);
      result.first_cell.push_back(starts[column]);
    }
  }
  move_to_device(space, result, cells, runs);
  return result;
}

template <class Scalar>
WindowedEntries<Scalar> cut_by_row(const ExecutionSpace& space, const SortedEntries<Scalar>& sorted,
                                   std::int64_t columns, int windows, int workers,
                                   std::optional<Random> deal) {
  const Range all_rows{0, std::ssize(sorted.starts) - 1};
  const auto for_each_entry = [&](const auto& visit) {
    run_on_host("talus::mf::deal_entries", workers, [&](int worker) {
      const Range rows{first_line_of(sorted.starts, all_rows, worker, workers),
                       first_line_of(sorted.starts, all_rows, worker + 1, workers)};
      deal_out(sorted, rows, windows, deal ? std::optional(deal->at(worker)) : std::nullopt,
               [&](int window, io::Index row, Cell<Scalar> cell, bool starts_run) {
                 visit(worker, window, row, cell, starts_run);
               });
    });
  };
  struct Cursor {
    std::int64_t cell = 0;
    std::int64_t run = 0;
  };
  std::vector cursors(workers, std::vector<Cursor>(windows));
  for_each_entry([&](int worker, int window, io::Index, Cell<Scalar>, bool starts_run) {
    ++cursors[worker][window].cell;
    cursors[worker][window].run += starts_run ? 1 : 0;
  });
  WindowedEntries<Scalar> result{false, workers, {}, {}, {0}, {0}, {}, sorted.repeats};
  for (int part = 0; part < windows * workers; ++part) {
    const Cursor start{result.first_cell.back(), result.first_run.back()};
    const Cursor count = std::exchange(cursors[part % workers][part / workers], start);
    result.first_cell.push_back(start.cell + count.cell);
    result.first_run.push_back(start.run + count.run);
  }

  const auto cells =
      allocate<HostVector<Cell<Scalar>>>("talus::mf::cells", result.first_cell.back());
  const auto runs = allocate<HostVector<Run>>("talus::mf::runs", result.first_run.back());
  for_each_entry([&](int worker, int window, io::Index row, Cell<Scalar> cell, bool starts_run) {
    Cursor& next = cursors[worker][window];
    if (starts_run)
      runs(next.run++) = {next.cell, row, 0};
    ++runs(next.run - 1).length;
    cells(next.cell++) = cell;
  });
  std::vector<io::Index> places(columns, io::no_index);
  for (int window = 0; window < windows; ++window)
    result.keys.push_back(
        list_columns(std::span(cells.data() + result.first_cell[window * workers],
                               cells.data() + result.first_cell[(window + 1) * workers]),
                     places));
  move_to_device(space, result, cells, runs);
  return result;
}

template WindowedEntries<float> cut_by_column(const ExecutionSpace&, const SortedEntries<float>&,
                                              const Partition&, int, int);
template WindowedEntries<double> cut_by_column(const ExecutionSpace&, const SortedEntries<double>&,
                                               const Partition&, int, int);
template WindowedEntries<float> cut_by_row(const ExecutionSpace&, const SortedEntries<float>&,
                                           std::int64_t, int, int, std::optional<Random>);
template WindowedEntries<double> cut_by_row(const ExecutionSpace&, const SortedEntries<double>&,
                                            std::int64_t, int, int, std::optional<Random>);

} // namespace talus::mf
