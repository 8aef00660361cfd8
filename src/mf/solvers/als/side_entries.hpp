#pragma once

#include "comm/exchange.hpp"
#include "io/formats/entry_list.hpp"
#include "mf/solvers/als/als_kernels.hpp"

#include <talus/runtime/context.hpp>

namespace talus::mf {

/// Which rank has which records of one side. After its ids comes a spare record for unseen ones.
class BlockShare {
public:
  BlockShare(const Communicator& comm, std::int64_t ids, std::int64_t block_rows)
      : comm_(&comm), ids_(ids), block_rows_(block_rows), blocks_(divide_up(ids + 1, block_rows)) {}

  std::int64_t ids() const { return ids_; }
  std::int64_t block_rows() const { return block_rows_; }
  /// In whole blocks, of which the last may reach past the ids.
  Range of(int rank) const {
    const Range blocks = share(blocks_, rank, comm_->size());
    return {blocks.begin * block_rows_, blocks.end * block_rows_};
  }
  Range own() const { return of(comm_->rank()); }
  /// Of all ranks.
  std::int64_t records() const { return blocks_ * block_rows_; }
  /// Where a copy of all records has this one: this rank's own come first, and then the others.
  std::int64_t place_in_copy(std::int64_t index) const {
    const Range held = own();
    if (index < held.begin)
      return held.size() + index;
    return index < held.end ? index - held.begin : index;
  }
  /// Fills in the other ranks' part of such a copy. Collective.
  void complete_copy(std::span<std::byte> copy) const;
  Range own_ids() const { return {std::min(own().begin, ids_), std::min(own().end, ids_)}; }
  int owner(io::Index index) const { return comm_->owner(blocks_, index / block_rows_); }

private:
  const Communicator* comm_;
  std::int64_t ids_;
  std::int64_t block_rows_;
  std::int64_t blocks_;
};

/// Changes one row's entries, which are sorted by column, and returns how many of them to keep.
using Prepare = std::function<std::size_t(std::span<io::Entry>)>;

/// CompressedRows in the host's memory.
template <class Scalar>
struct HostRows {
  /// The `entries` must be in the `rows`.
  static HostRows of(io::EntryList entries, Range rows, const Prepare& prepare);

  /// In size.
  double largest_value() const;

  std::vector<std::int64_t> starts;
  HostVector<Cell<Scalar>> cells;
  std::int64_t repeats = 0;
};

/// The entries of this rank's records of one side, and the other side's records that they need.
///
/// Those of other ranks are called ghosts. The rows are cut into batches, each of which needs about
/// as many ghosts as the rank has records of that side itself, which bounds its memory. But
/// batches fetch a record again and again, so a side that is small for the node is copied whole.
template <class Scalar>
class SideEntries {
public:
  /// An entry's `row` is an index of this side. Collective.
  SideEntries(const Context& context, io::EntryList entries, BlockShare side, BlockShare other,
              int width, const Prepare& prepare);

  CompressedRows<Scalar> rows() const {
    return {starts_.data(), cells_.data(), std::ssize(cells_), longest_row_, largest_value_};
  }
  /// Of each of this rank's records.
  std::vector<std::int64_t> cell_counts() const;
  std::int64_t repeats() const { return repeats_; }
  std::int64_t most_ghosts() const { return most_ghosts_; }

  /// Calls `visit(rows)` for each batch, with its ghosts after this rank's own records in `others`.
  /// Returns the seconds spent on fetching them. Collective.
  double for_each_batch(const Matrix<Scalar>& others,
                        const std::function<void(Range)>& visit) const;

private:
  struct Batch {
    Range rows;
    comm::PerRank<io::Index> wanted = {}; ///< this rank's records that each rank needs
  };

  bool copying_pays(std::int64_t cells, int width) const;
  /// Cuts the batches, and makes the cells' columns refer to records of this rank.
  void plan_batches(const std::vector<std::int64_t>& starts, std::span<Cell<Scalar>> cells,
                    int width);

  Context context_;
  BlockShare other_;
  bool copies_all_ = false;
  Vector<const std::int64_t> starts_;
  Vector<const Cell<Scalar>> cells_;
  std::int64_t longest_row_ = 0;
  double largest_value_ = 0;
  std::vector<Batch> batches_;
  std::int64_t repeats_ = 0;
  std::int64_t most_ghosts_ = 0;
};

} // namespace talus::mf
