#pragma once

#include "io/text/index.hpp"
#include "mf/layout/row_layout.hpp"

#include <talus/runtime/context.hpp>

namespace talus::mf {

/// Keeps popular columns from overshooting under plain SGD.
///
/// If each of p replicas goes a share x of the way to a column's optimum, their summed moves go p
/// x, and arrive a window late. So a replica keeps only 1 / (1 + 2 (p - 1) x) of its move, which
/// holds the sum to about half the way, and leaves rare columns almost alone. Since steps fall with
/// the root of a column's updates, x follows from its number of entries and from the time.
template <class Scalar>
class Damping {
public:
  Damping(const Context& context, RowLayout layout, int ranks, int windows)
      : context_(context), layout_(layout), ranks_(ranks), windows_(windows) {}

  /// Before a window.
  void remember(const Matrix<Scalar>& records, const Vector<const io::Index>& slots);
  /// After it, with the same arguments, and the number of windows in training before it.
  void shorten_moves(const Matrix<Scalar>& records, const Vector<const io::Index>& slots,
                     std::int64_t windows_done, double step) const;

private:
  Context context_;
  RowLayout layout_;

  int ranks_;
  int windows_;
  Vector<Scalar> before_; ///< for each slot, the factors and then the bias
};

} // namespace talus::mf
