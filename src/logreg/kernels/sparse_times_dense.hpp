#pragma once

#include "core/util/range.hpp"
#include "logreg/kernels/rows.hpp"

#include <talus/runtime/context.hpp>

namespace talus::logreg {

/// Multiplies sparse rows with dense matrices of one width.
///
/// A frequent feature is a row of the transpose that is as long as the data. So long rows are cut
/// into pieces, and further launches add up the pieces' sums. Every sum has a fixed order.
class SparseTimesDense {
public:
  /// For a `part` of `rows`, whose `offsets` are given in the host's memory too.
  SparseTimesDense(const Context& context, DeviceRows rows, const HostVector<std::int64_t>& offsets,
                   Range part, int width);

  /// Launches the product. Columns beyond the rows of `dense` count as zeros.
  void operator()(const Matrix<const double>& dense, const Matrix<double>& product) const;

private:
  /// The pieces of one launch. Those of the first are entries, and the others rows of `partial_`.
  struct Level {
    Vector<const std::int64_t> starts;
    Vector<const std::int32_t>
        targets; ///< a row of the product, or the complement of a partial one
  };

  Context context_;
  DeviceRows rows_;
  std::vector<Level> levels_;
  Matrix<double> partial_;
};

} // namespace talus::logreg
