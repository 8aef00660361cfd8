#pragma once

#include "comm/exchange.hpp"
#include "io/ratings/entries.hpp"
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
  Range own() const {
    const Range blocks = comm_->share(blocks_);
    return {blocks.begin * als_block_rows, blocks.end * als_block_rows};
  }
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
/// as many ghosts as the rank has records of that side itself, so no rank gathers a whole side.
template <class Scalar>
class SideEntries {
public:
  /// Changes one row's entries, which are sorted by column, and returns how many of them to keep.
  using Prepare = std::function<std::size_t(std::span<io::Entry>)>;

  /// An entry's `row` is an index of this side. Collective.
  SideEntries(const Context& context, io::EntryList entries, BlockShare side, BlockShare other,
              const Prepare& prepare);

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

  /// Cuts the batches, and makes the cells' columns refer to records of this rank.
  void plan_batches(const std::vector<std::int64_t>& starts, std::span<Cell<Scalar>> cells,
                    BlockShare other);

  Context context_;
  std::int64_t other_rows_;
  Vector<const std::int64_t> starts_;
  Vector<const Cell<Scalar>> cells_;
  std::vector<Batch> batches_;
  std::int64_t repeats_ = 0;
  std::int64_t most_ghosts_ = 0;
};

} // namespace talus::mf
