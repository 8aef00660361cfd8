#include "mf/layout/device_entries.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/kokkos/sort.hpp"

namespace talus::mf {
namespace {

using Items = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>;

/// An entry, with the block or window that is its `part`, and the row or column of its run.
template <class Scalar>
struct SortItem {
  io::Index part;
  io::Index line;
  Cell<Scalar> cell;

  KOKKOS_FUNCTION bool is_beside(const SortItem& other) const {
    return part == other.part && line == other.line;
  }
};

template <class Scalar>
using SortItems = Vector<SortItem<Scalar>>;

struct ByPartAndPlace {
  template <class Item>
  KOKKOS_FUNCTION bool operator()(const Item& a, const Item& b) const {
    if (!a.is_beside(b))
      return a.part != b.part ? a.part < b.part : a.line < b.line;
    return a.cell.column != b.cell.column ? a.cell.column < b.cell.column
                                          : a.cell.value < b.cell.value;
  }
};

template <class Scalar>
void sort_items(const ExecutionSpace& space, SortItems<Scalar>& items) {
  auto spare = allocate<SortItems<Scalar>>(space, "talus::mf::unsorted", items.size());
  stable_sort(space, items, spare, ByPartAndPlace{});
  fence(space);
}

enum class Parts : std::uint8_t { one, blocks_of_grid, blocks_of_columns };

/// Sorted. With `blocks_of_columns`, a line is a column.
template <class Scalar>
SortItems<Scalar> upload(const ExecutionSpace& space, const Grid& grid, int rank,
                         PlacedEntries<Scalar> entries, Parts parts) {
  const ProfilingRegion region("talus::mf::sort_entries");
  using Placed = PlacedEntry<Scalar>;
  auto items = allocate<SortItems<Scalar>>(space, "talus::mf::unsorted", entries.size());
  const auto rows = copy_to_device(space, "talus::mf::starts", grid.rows.starts());
  const auto columns = copy_to_device(space, "talus::mf::starts", grid.columns.starts());
  const std::int64_t first_block = grid.blocks_of(rank).begin;
  const std::int64_t size = grid.size;
  Vector<Placed> buffer;
  SortItem<Scalar>* next = items.data();
  std::vector<Placed> host;
  for (int piece = 0; piece < entries.list.pieces(); ++piece, host.clear()) {
    entries.list.for_each_in(piece, [&](const io::Entry& entry) {
      host.push_back({entries.row_of(entry), entries.cell_of(entry)});
    });
    const Vector<Placed> placed(grown(space, buffer, host.size()), host.size());
    copy_and_wait(space, placed, HostVector<const Placed>(host.data(), host.size()));
    Kokkos::parallel_for(
        "talus::mf::find_parts", Items(space, 0, std::ssize(host)), KOKKOS_LAMBDA(std::int64_t k) {
          const Placed entry = placed(k);
          const io::Index row = entry.row - rows(first_block);
          const std::int64_t i =
              partition_point(0, size, [&](std::int64_t b) { return rows(b + 1) <= entry.row; });
          const std::int64_t j = partition_point(
              0, size, [&](std::int64_t b) { return columns(b + 1) <= entry.cell.column; });
          if (parts == Parts::blocks_of_columns)
            next[k] = {static_cast<io::Index>(j), entry.cell.column, {row, entry.cell.value}};
          else
            next[k] = {
                static_cast<io::Index>(parts == Parts::one ? 0 : (i - first_block) * size + j), row,
                entry.cell};
        });
    fence(space);
    next += host.size();
    entries.list.free_piece(piece);
  }
  sort_items<Scalar>(space, items);
  return items;
}

template <class Scalar>
std::int64_t count_repeats(const ExecutionSpace& space, const SortItems<Scalar>& items) {
  std::int64_t repeats = 0;
  Kokkos::parallel_reduce(
      "talus::mf::count_repeats", Items(space, 0, items.size()),
      KOKKOS_LAMBDA(std::int64_t k, std::int64_t& count) {
        if (k > 0 && items(k).is_beside(items(k - 1)) &&
            items(k).cell.column == items(k - 1).cell.column)
          ++count;
      },
      repeats);
  return repeats;
}

/// Whether an item starts a piece of its line, if lines are cut after every `longest` items.
template <class Scalar>
struct StartsPiece {
  SortItems<Scalar> items;
  std::int64_t longest;

  KOKKOS_FUNCTION bool operator()(std::int64_t k) const {
    if (k == 0 || !items(k).is_beside(items(k - 1)))
      return true;
    if (k < longest || !items(k).is_beside(items(k - longest)))
      return false;
    const std::int64_t first =
        partition_point(0, k, [&](std::int64_t at) { return !items(at).is_beside(items(k)); });
    return (k - first) % longest == 0;
  }
};

/// The first item of each such piece.
template <class Scalar>
Vector<std::int64_t> find_pieces(const ExecutionSpace& space, const SortItems<Scalar>& items,
                                 std::int64_t longest) {
  const StartsPiece<Scalar> starts{items, longest};
  const auto end = static_cast<std::int64_t>(items.size());
  std::int64_t count = 0;
  Kokkos::parallel_reduce(
      "talus::mf::count_pieces", Items(space, 0, end),
      KOKKOS_LAMBDA(std::int64_t k, std::int64_t& sum) { sum += starts(k) ? 1 : 0; }, count);
  auto firsts = allocate<Vector<std::int64_t>>(space, "talus::mf::pieces", count);
  // In spans, because under SYCL a scan keeps memory for each of its steps until the program ends.
  constexpr std::int64_t span = 32;
  Kokkos::parallel_scan(
      "talus::mf::find_pieces", Items(space, 0, divide_up(end, span)),
      KOKKOS_LAMBDA(std::int64_t n, std::int64_t& before, bool is_final) {
        for (std::int64_t k = n * span; k < (n + 1) * span && k < end; ++k)
          if (starts(k)) {
            if (is_final)
              firsts(before) = k;
            ++before;
          }
      });
  return firsts;
}

/// The first item of each part, and then the end. With `firsts`, it counts those pieces instead.
template <class Scalar>
std::vector<std::int64_t> find_parts(const ExecutionSpace& space, const SortItems<Scalar>& items,
                                     std::int64_t parts, const Vector<std::int64_t>& firsts = {}) {
  const auto starts = allocate<Vector<std::int64_t>>(space, "talus::mf::parts", parts + 1);
  Kokkos::parallel_for(
      "talus::mf::find_parts", Items(space, 0, parts + 1), KOKKOS_LAMBDA(std::int64_t part) {
        const std::int64_t item =
            partition_point(0, items.size(), [&](std::int64_t k) { return items(k).part < part; });
        starts(part) =
            firsts.size() == 0 ? item : partition_point(0, firsts.size(), [&](std::int64_t n) {
              return firsts(n) < item;
            });
      });
  return copy_to_host(space, starts);
}

template <class Scalar>
BlockedEntries<Scalar> cut_into_runs(const ExecutionSpace& space, const SortItems<Scalar>& items,
                                     std::int64_t parts) {
  const Vector<std::int64_t> firsts = find_pieces<Scalar>(space, items, Run::longest);
  const auto cells = allocate<Vector<Cell<Scalar>>>(space, "talus::mf::cells", items.size());
  const auto runs = allocate<Vector<Run>>(space, "talus::mf::runs", firsts.size());
  Kokkos::parallel_for(
      "talus::mf::fill_runs", Items(space, 0, items.size()), KOKKOS_LAMBDA(std::size_t k) {
        cells(k) = items(k).cell;
        if (k >= runs.size())
          return;
        const std::int64_t end = k + 1 < runs.size() ? firsts(k + 1) : items.size();
        runs(k) = {firsts(k), items(firsts(k)).line, static_cast<std::uint32_t>(end - firsts(k))};
      });
  return {cells, runs, find_parts<Scalar>(space, items, parts, firsts)};
}

/// Lists the distinct columns of each window, and renames them in `items` by their place in it.
template <class Scalar>
std::vector<std::vector<store::Key>> rename_columns(const ExecutionSpace& space,
                                                    const SortItems<Scalar>& items, int windows,
                                                    bool by_column) {
  auto columns = allocate<SortItems<Scalar>>(space, "talus::mf::columns_met", items.size());
  const Items all(space, 0, items.size());
  Kokkos::parallel_for(
      "talus::mf::list_columns", all, KOKKOS_LAMBDA(std::int64_t k) {
        columns(k) = {items(k).part, by_column ? items(k).line : items(k).cell.column, {}};
      });
  if (!by_column)
    sort_items<Scalar>(space, columns);
  const Vector<std::int64_t> firsts = find_pieces<Scalar>(space, columns, no_limit);
  const std::vector<std::int64_t> starts = find_parts<Scalar>(space, columns, windows, firsts);
  const auto device_starts = copy_to_device(space, "talus::mf::starts", starts);
  const auto keys = allocate<Vector<store::Key>>(space, "talus::mf::keys", firsts.size());
  Kokkos::parallel_for(
      "talus::mf::list_keys", Items(space, 0, keys.size()),
      KOKKOS_LAMBDA(std::int64_t n) { keys(n) = columns(firsts(n)).line; });
  Kokkos::parallel_for(
      "talus::mf::rename_columns", all, KOKKOS_LAMBDA(std::int64_t k) {
        io::Index& column = by_column ? items(k).line : items(k).cell.column;
        const std::int64_t first = device_starts(items(k).part);
        column = static_cast<io::Index>(
            partition_point(first, device_starts(items(k).part + 1),
                            [&](std::int64_t n) { return keys(n) < column; }) -
            first);
      });
  const std::vector<store::Key> listed = copy_to_host(space, keys);
  std::vector<std::vector<store::Key>> by_window(windows);
  for (int window = 0; window < windows; ++window)
    by_window[window].assign(listed.begin() + starts[window], listed.begin() + starts[window + 1]);
  return by_window;
}

template <class Scalar>
WindowedEntries<Scalar> cut_into_windows(const ExecutionSpace& space,
                                         const SortItems<Scalar>& items, int windows,
                                         bool by_column, std::int64_t repeats) {
  auto keys = rename_columns<Scalar>(space, items, windows, by_column);
  BlockedEntries<Scalar> cut = cut_into_runs<Scalar>(space, items, windows);
  return {by_column,
          1,
          cut.cells,
          cut.runs,
          std::move(cut.first_run),
          find_parts<Scalar>(space, items, windows),
          std::move(keys),
          repeats};
}

} // namespace

template <class Scalar>
BlockedEntries<Scalar> make_blocks_on_device(const ExecutionSpace& space, const Grid& grid,
                                             int rank, PlacedEntries<Scalar> entries) {
  const auto items = upload(space, grid, rank, std::move(entries), Parts::blocks_of_grid);
  auto blocks = cut_into_runs<Scalar>(space, items, grid.blocks_of(rank).size() * grid.size);
  blocks.repeats = count_repeats<Scalar>(space, items);
  return blocks;
}

template <class Scalar>
WindowedEntries<Scalar> cut_by_column_on_device(const ExecutionSpace& space, const Grid& grid,
                                                int rank, PlacedEntries<Scalar> entries) {
  const auto items = upload(space, grid, rank, std::move(entries), Parts::blocks_of_columns);
  return cut_into_windows<Scalar>(space, items, grid.size, true,
                                  count_repeats<Scalar>(space, items));
}

template <class Scalar>
WindowedEntries<Scalar> cut_by_row_on_device(const ExecutionSpace& space, const Grid& grid,
                                             int rank, PlacedEntries<Scalar> entries, int windows,
                                             std::optional<Random> deal) {
  auto items = upload(space, grid, rank, std::move(entries), Parts::one);
  const std::int64_t repeats = count_repeats<Scalar>(space, items);
  const auto count = static_cast<std::int64_t>(items.size());
  const bool at_random = deal.has_value();
  const Random stream = deal.value_or(Random(0, Purpose::entry_windows)).at(0);
  Kokkos::parallel_for(
      "talus::mf::deal_entries", Items(space, 0, count), KOKKOS_LAMBDA(std::int64_t k) {
        items(k).part = at_random ? stream.after(k).below(windows) : share_owner(count, k, windows);
      });
  sort_items<Scalar>(space, items);
  return cut_into_windows<Scalar>(space, items, windows, false, repeats);
}

template BlockedEntries<float> make_blocks_on_device(const ExecutionSpace&, const Grid&, int,
                                                     PlacedEntries<float>);
template BlockedEntries<double> make_blocks_on_device(const ExecutionSpace&, const Grid&, int,
                                                      PlacedEntries<double>);
template WindowedEntries<float> cut_by_column_on_device(const ExecutionSpace&, const Grid&, int,
                                                        PlacedEntries<float>);
template WindowedEntries<double> cut_by_column_on_device(const ExecutionSpace&, const Grid&, int,
                                                         PlacedEntries<double>);
template WindowedEntries<float> cut_by_row_on_device(const ExecutionSpace&, const Grid&, int,
                                                     PlacedEntries<float>, int,
                                                     std::optional<Random>);
template WindowedEntries<double> cut_by_row_on_device(const ExecutionSpace&, const Grid&, int,
                                                      PlacedEntries<double>, int,
                                                      std::optional<Random>);

} // namespace talus::mf
