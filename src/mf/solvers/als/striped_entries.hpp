#pragma once

#include "mf/solvers/als/side_entries.hpp"

namespace talus::mf {

/// The records in a stripe of the `other` side, if a side of `ids` gains from StripedEntries, and
/// otherwise 0. It is whole blocks, and does not depend on the ranks.
std::int64_t stripe_length(std::int64_t ids, std::int64_t other, std::int64_t entries,
                           std::int64_t block_rows);

/// The entries of a side that is much smaller than the other. They stay with the other side's
/// records, so that only sums of this side's size travel. See StripedProblem.
template <class Scalar>
class StripedEntries {
public:
  /// An entry's `row` is an index of this side. The blocks of `other` are the stripes. Collective.
  StripedEntries(const Context& context, io::EntryList entries, BlockShare side, BlockShare other,
                 const Prepare& prepare);

  /// Of each of this rank's records, on all ranks.
  std::vector<std::int64_t> cell_counts() const;
  std::int64_t repeats() const { return repeats_; }

  /// Solves a `problem` that is about this rank's records, and lacks only its entries. Returns the
  /// seconds spent on messages. Collective.
  double solve(AlsKernels<Scalar>& kernels, const RowProblem<Scalar>& problem) const;

private:
  double solve_batch(AlsKernels<Scalar>& kernels, StripedProblem<Scalar> problem,
                     std::int64_t rows) const;

  Context context_;
  BlockShare side_;
  BlockShare other_;
  Vector<const std::int64_t> starts_;
  Vector<const Cell<Scalar>> cells_;
  Vector<const std::int64_t> cell_counts_;
  double largest_value_ = 0;
  std::int64_t repeats_ = 0;
};

} // namespace talus::mf
