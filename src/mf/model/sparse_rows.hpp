#pragma once

#include "comm/exchange.hpp"
#include "io/text/index.hpp"

#include <numeric>

namespace talus::mf {

/// A cell with a weight. One without is a bare index.
struct Link {
  io::Index column;
  float weight;
};

inline io::Index column_of(io::Index cell) {
  return cell;
}
inline io::Index column_of(Link cell) {
  return cell.column;
}

/// A sparse matrix, each row on the rank of its even share. A row goes by column.
template <class Cell>
struct SparseRows {
  struct Placed {
    io::Index row;
    Cell cell;
  };

  /// With no row yet. Fill `cells`, and end each own row in turn.
  SparseRows(const Communicator& comm, std::int64_t rows) : rows(rows), own(comm.share(rows)) {}
  void end_row() { offsets.push_back(std::ssize(cells)); }

  /// Of all ranks' `placed` cells, no two of which may have one place. Collective.
  static SparseRows collect(const Communicator& comm, std::int64_t rows,
                            std::vector<Placed> placed) {
    if (comm.size() > 1)
      comm::deliver(
          comm, std::exchange(placed, {}),
          [&](const Placed& one) { return comm.owner(rows, one.row); },
          [&](const Placed& one) { placed.push_back(one); });
    SparseRows matrix(comm, rows);
    comm.agree([&] { matrix.sort_in(placed); });
    return matrix;
  }

  /// One of this rank's rows.
  std::span<const Cell> operator[](std::int64_t row) const {
    return {cells.data() + offsets[row - own.begin], cells.data() + offsets[row - own.begin + 1]};
  }

  std::int64_t rows; ///< on all ranks
  Range own;
  std::vector<std::int64_t> offsets{0};
  std::vector<Cell> cells;

private:
  void sort_in(const std::vector<Placed>& placed) {
    offsets.assign(own.size() + 2, 0);
    for (const Placed& one : placed)
      ++offsets[one.row - own.begin + 2];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    cells.resize(placed.size());
    for (const Placed& one : placed)
      cells[offsets[one.row - own.begin + 1]++] = one.cell;
    offsets.pop_back();
    const auto goes_before = [](Cell a, Cell b) { return column_of(a) < column_of(b); };
    for (std::int64_t i = 0; i < own.size(); ++i)
      if (const std::span row(cells.data() + offsets[i], cells.data() + offsets[i + 1]);
          !std::ranges::is_sorted(row, goes_before))
        std::ranges::sort(row, goes_before);
  }
};

using Links = SparseRows<Link>;

/// Makes any rows of a matrix readable on this rank. Only those of other ranks are copied.
template <class Cell>
class FetchedRows {
public:
  /// `matrix` must outlive it. `wanted` may have repeats. Collective.
  FetchedRows(const Communicator& comm, const SparseRows<Cell>& matrix,
              std::vector<io::Index> wanted)
      : matrix_(matrix), fetched_(std::move(wanted)) {
    std::erase_if(fetched_, [&](io::Index row) { return is_own(row); });
    std::ranges::sort(fetched_);
    fetched_.erase(std::ranges::unique(fetched_).begin(), fetched_.end());
    comm::PerRank<io::Index> asked(comm.size());
    for (const io::Index row : fetched_)
      asked[comm.owner(matrix.rows, row)].push_back(row);
    const std::vector<std::int64_t> counts = comm::lengths_of(asked);
    asked = comm::exchange(comm, std::move(asked));

    comm::PerRank<io::Index> lengths(comm.size());
    cells_.resize(comm.size());
    for (int peer = 0; peer < comm.size(); ++peer)
      for (const io::Index row : asked[peer]) {
        lengths[peer].push_back(static_cast<io::Index>(matrix[row].size()));
        cells_[peer].insert(cells_[peer].end(), matrix[row].begin(), matrix[row].end());
      }
    lengths = comm::exchange_known(comm, std::move(lengths), counts);
    cells_ = comm::exchange(comm, std::move(cells_));
    for (int peer = 0; peer < comm.size(); ++peer)
      for (const Cell* next = cells_[peer].data(); const io::Index length : lengths[peer])
        rows_.emplace_back(std::exchange(next, next + length), length);
  }
  FetchedRows(const FetchedRows&) = delete;
  FetchedRows& operator=(const FetchedRows&) = delete;

  std::span<const Cell> operator[](io::Index row) const {
    return is_own(row) ? matrix_[row]
                       : rows_[std::ranges::lower_bound(fetched_, row) - fetched_.begin()];
  }

private:
  bool is_own(io::Index row) const { return row >= matrix_.own.begin && row < matrix_.own.end; }

  const SparseRows<Cell>& matrix_;
  std::vector<io::Index> fetched_; ///< ascending
  comm::PerRank<Cell> cells_;
  std::vector<std::span<const Cell>> rows_;
};

/// All ranks' `own` values, in rank order. Collective.
template <class T>
std::vector<T> joined(const Communicator& comm, const std::vector<T>& own) {
  std::vector<std::int64_t> ends = comm.allgather(std::int64_t{std::ssize(own)});
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<T> all;
  comm.agree([&] { all.resize(ends.back()); });
  std::ranges::copy(own, all.begin() + ends[comm.rank()] - std::ssize(own));
  comm::share_with_all(comm, std::as_bytes(std::span(own)), [&](int rank) {
    return std::as_writable_bytes(
        std::span(all.data() + (rank > 0 ? ends[rank - 1] : 0), all.data() + ends[rank]));
  });
  return all;
}

} // namespace talus::mf
