#pragma once

#include "mf/layout/grid.hpp"
#include "mf/layout/row_layout.hpp"
#include "mf/solvers/solver.hpp"

#include <vector>

namespace talus::mf {

/// The blocks of records of one side that are on this rank, where every block is on one rank.
/// Converts between that arrangement and the order of the indices.
template <class Scalar>
class FactorShare {
public:
  struct Resident {
    int block;
    Records<Scalar> records; ///< the spare one included
  };

  /// `grid` and the records must outlive it.
  FactorShare(const Context& context, const Grid& grid, Side side, RowLayout layout,
              std::vector<Resident> blocks)
      : context_(context), partition_(grid.partition(side)), side_(side), layout_(layout),
        blocks_(std::move(blocks)) {}

  /// For this rank's blocks of the grid, end to end from `records` on.
  FactorShare(const Context& context, const Grid& grid, Side side, RowLayout layout,
              Scalar* records);

  const std::vector<Resident>& blocks() const { return blocks_; }

  // These are collective.
  void initialize(const Options& options) const;
  SideParameters<Scalar> parameters() const;
  MatrixSlice everything() const;
  void assign(Solver::Extent extent, const MatrixSlice& slice) const;

private:
  std::vector<io::Index> indices_of(int block, Range records) const;
  std::vector<int> fields_of(Solver::Extent extent) const;
  template <class Visit>
  void visit_on_host(bool write_back, Visit visit) const;
  template <class Accept>
  void collect(Accept accept) const;

  Context context_;
  const Partition& partition_;
  Side side_;
  RowLayout layout_;
  std::vector<Resident> blocks_;
};

} // namespace talus::mf
