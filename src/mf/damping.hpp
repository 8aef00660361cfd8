#pragma once

#include "io/entries.hpp"
#include "mf/row_layout.hpp"

#include <talus/core/views.hpp>

namespace talus::detail {

/// Keeps popular columns from overshooting under plain SGD.
///
/// If each of p replicas goes a share x of the way to a column's optimum, their summed moves go p
/// x, and arrive a window late. So a replica keeps only 1 / (1 + 2 (p - 1) x) of its move, which
/// holds the sum to about half the way, and leaves rare columns almost alone. Since steps fall with
/// the root of a column's updates, x follows from its number of entries and from the time.
template <class Scalar>
class Damping {
public:
  Damping(const ExecutionSpace& space, RowLayout layout, int ranks, int windows)
      : space_(space), layout_(layout), ranks_(ranks), windows_(windows) {}

  /// Before a window.
  void remember(const Matrix<Scalar>& records, const Vector<const Index>& slots);
  /// After it, with the same arguments, and the number of windows in training before it.
  void shorten_moves(const Matrix<Scalar>& records, const Vector<const Index>& slots,
                     std::int64_t windows_done, double step) const;

private:
  ExecutionSpace space_;
  RowLayout layout_;
  int ranks_;
  int windows_;
  Matrix<Scalar> before_; ///< the factors, and then the bias
};

} // namespace talus::detail
