#include "io/formats/row_list.hpp"

#include "comm/exchange.hpp"
#include "core/kokkos/allocate.hpp"
#include "machine/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace talus::io {
namespace {

template <class T>
T* drain(PieceList<T>& list, T* out) {
  for (int i = 0; i < list.pieces(); ++i) {
    out = std::ranges::copy(list.piece(i), out).out;
    list.free_piece(i);
  }
  return out;
}

/// Its offsets are zeros.
SparseRows allocate_sparse(std::int64_t rows, std::int64_t width, std::int64_t entries) {
  return {width, HostVector<std::int64_t>("talus::io::offsets", rows + 1),
          allocate<HostVector<std::int32_t>>("talus::io::indices", entries),
          allocate<HostVector<double>>("talus::io::values", entries)};
}

void keep_first(SparseRows& rows, std::int64_t entries) {
  rows.indices = Kokkos::subview(rows.indices, std::pair(std::int64_t{0}, entries));
  rows.values = Kokkos::subview(rows.values, std::pair(std::int64_t{0}, entries));
}

} // namespace

template <class T>
HostMatrix<T> join_dense(std::span<RowList> lists, std::int64_t width) {
  std::int64_t rows = 0;
  for (const RowList& list : lists)
    rows += list.rows;
  const auto joined = allocate<HostMatrix<T>>("talus::io::features", rows, width);
  for (T* out = joined.data(); RowList & list : lists)
    out = drain(std::get<PieceList<T>&>(std::tie(list.values, list.floats)), out);
  return joined;
}

template HostMatrix<float> join_dense(std::span<RowList>, std::int64_t);
template HostMatrix<double> join_dense(std::span<RowList>, std::int64_t);

SparseRows join_sparse(std::span<RowList> lists, std::int64_t width,
                       std::span<const std::vector<Index>> numbers) {
  std::int64_t rows = 0;
  std::int64_t entries = 0;
  for (const RowList& list : lists) {
    rows += list.rows;
    entries += list.values.size();
  }
  SparseRows joined = allocate_sparse(rows, width, entries);
  std::int64_t* offset = joined.offsets.data();
  for (std::size_t i = 0; i < lists.size(); ++i) {
    std::int32_t* const indices = joined.indices.data() + *offset;
    double* const values = joined.values.data() + *offset;
    drain(lists[i].indices, indices);
    drain(lists[i].values, values);
    const std::int64_t first = *offset;
    for (std::int64_t at = 0, kept = 0; const std::int64_t end : lists[i].ends) {
      for (; !numbers.empty() && at < end; ++at)
        if (const Index number = numbers[i][indices[at]]; number != no_index) {
          indices[kept] = static_cast<std::int32_t>(number);
          values[kept++] = values[at];
        }
      *++offset = first + (numbers.empty() ? end : kept);
    }
  }
  keep_first(joined, *offset);
  return joined;
}

SparseRows rows_in(const Communicator& comm, const std::string& source, SparseMatrix matrix) {
  require_few_features(source, matrix.columns);
  const Range own = comm.share(matrix.rows);
  EntryList entries = comm::redistribute(comm, std::move(matrix.entries), [&](const Entry& entry) {
    return comm.owner(matrix.rows, entry.row);
  });
  SparseRows rows;
  comm.agree([&] {
    require_room(source, own.size(), 4, sizeof(std::int64_t)); // even empty rows need some
    rows = allocate_sparse(own.size(), matrix.columns, entries.size());
    const std::span offsets = elements_of(rows.offsets);
    entries.for_each([&](const Entry& entry) { ++offsets[entry.row - own.begin + 1]; });
    std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), std::int64_t{0});
    for (int piece = 0; piece < entries.pieces(); entries.free_piece(piece++))
      entries.for_each_in(piece, [&](const Entry& entry) {
        if (std::isnan(entry.value))
          throw Error(fmt::format("{}: a value in sample {} is NaN", source, entry.row + 1));
        const std::int64_t at = offsets[entry.row - own.begin + 1]++;
        rows.indices(at) = static_cast<std::int32_t>(entry.column);
        rows.values(at) = entry.value;
      });
  });
  return rows;
}

void sum_repeats(SparseRows& rows) {
  std::vector<std::pair<std::int32_t, double>> row;
  std::int64_t kept = 0;
  for (std::int64_t begin = 0; std::int64_t& end : elements_of(rows.offsets).subspan(1)) {
    for (row.clear(); begin < end; ++begin)
      row.emplace_back(rows.indices(begin), rows.values(begin));
    if (!std::ranges::is_sorted(row))
      std::ranges::sort(row);
    for (std::size_t k = 0; k < row.size(); ++k) {
      if (k > 0 && row[k].first == row[k - 1].first) {
        rows.values(kept - 1) += row[k].second;
      } else {
        std::tie(rows.indices(kept), rows.values(kept)) = row[k];
        ++kept;
      }
    }
    end = kept;
  }
  keep_first(rows, kept);
}

void require_room(const std::string& source, std::int64_t rows, std::int64_t columns,
                  std::size_t element_bytes, const char* things) {
  const double bytes =
      static_cast<double>(rows) * static_cast<double>(columns) * static_cast<double>(element_bytes);
  machine::require_memory(
      bytes, fmt::format("{}: a rank's {} samples of {} {}", source, rows, columns, things),
      "use more nodes");
}

void require_few_features(const std::string& source, std::int64_t count) {
  if (count < 0 || count > most_features)
    throw Error(
        fmt::format("{}: there are {} features; the limit is {}", source, count, most_features));
}

} // namespace talus::io
