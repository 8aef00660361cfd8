#pragma once

#include "mf/column_ring.hpp"
#include "mf/engine.hpp"

#include <vector>

namespace talus::detail {

/// The records of this rank's row blocks, which stay, and of the column blocks, which travel.
/// Converts between that arrangement and the order of the indices.
template <class Scalar>
class FactorTables {
public:
  struct Resident {
    int block;
    Records<Scalar> records; ///< the spare one included
  };

  /// Allocates, on this rank alone. `grid` must outlive the tables.
  FactorTables(const Context& context, const Grid& grid, RowLayout layout, SweepOptions ring);

  Scalar* rows() const { return rows_.data(); }
  ColumnRing<Scalar>& columns() { return columns_; }
  /// The blocks that are on this rank between sweeps.
  std::vector<Resident> resident(mf::Side side) const;

  // These are collective.
  void initialize(mf::Side side, const mf::Options& options);
  SideParameters<Scalar> parameters(mf::Side side) const;
  MatrixSlice everything(mf::Side side) const;
  void assign(mf::Side side, Engine::Extent extent, const MatrixSlice& slice);

private:
  const Partition& partition(mf::Side side) const;
  std::vector<Index> indices_of(mf::Side side, int block, Range records) const;
  std::vector<int> fields_of(Engine::Extent extent) const;
  template <class Visit>
  void visit_on_host(mf::Side side, bool write_back, Visit visit) const;
  template <class Accept>
  void collect(mf::Side side, Accept accept) const;

  Context context_;
  const Grid& grid_;
  RowLayout layout_;
  Matrix<Scalar> rows_;
  ColumnRing<Scalar> columns_;
};

} // namespace talus::detail
