#pragma once

#include "comm/exchange.hpp"
#include "io/formats/entry_list.hpp"
#include "mf/solvers/als/als_kernels.hpp"

#include <talus/runtime/context.hpp>

namespace talus::mf {

/// Which rank has which records of one side. After its ids comes a spare record for unseen ones.
class BlockShare {
public:
  BlockShare(const Communicator& comm, std::int64_t ids)
      : comm_(&comm), ids_(ids), blocks_(divide_up(ids + 1, als_block_rows)) {}

  std::int64_t ids() const { return ids_; }
  /// In whole blocks, of which the last may reach past the ids.
  Range of(int rank) const {
    const Range blocks = share(blocks_, rank, comm_->size());
    return {blocks.begin * als_block_rows, blocks.end * als_block_rows};
  }
  Range own() const { return of(comm_->rank()); }
  /// Of all ranks.
  std::int64_t records() const { return blocks_ * als_block_rows; }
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
  int owner(io::Index index) const { return comm_->owner(blocks_, index / als_block_rows); }

private:
  const Communicator* comm_;
  std::int64_t ids_;
  std::int64_t blocks_;
};

/// The entries of this rank's records of one side, and the other side's records that they need.
///
/// Those of other ranks are called ghosts. The rows are cut into batches, each of which needs about
/// as many ghosts as the rank has records of that side itself, which bounds its memory. But
/// batches fetch a record again and again, so a side that is small for the node is copied whole.
template <class Scalar>
class SideEntries {
public:
  /// Changes one row's entries, which are sorted by column, and returns how many of them to keep.
  using Prepare = std::function<std::size_t(std::span<io::Entry>)>;

  /// An entry's `row` is an index of this side. Collective.
  SideEntries(const Context& context, io::EntryList entries, BlockShare side, BlockShare other,
              int width, const Prepare& prepare);

  CompressedRows<Scalar> rows() const { return {starts_.data(), cells_.data()}; }
  std::int64_t cells() const { return static_cast<std::int64_t>(cells_.size()); }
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
  std::vector<Batch> batches_;
  std::int64_t repeats_ = 0;
  std::int64_t most_ghosts_ = 0;
};

} // namespace talus::mf
