#include "logreg/kernels/gradient.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/kokkos_compat.hpp"
#include "core/kokkos/vectors.hpp"
#include "logreg/kernels/sparse_product.hpp"

namespace talus::logreg {
namespace {

/// Turns products into slopes, or only measures them, and sums the losses.
struct SettleProducts {
  Vector<const double> signs;
  Vector<const double> weights; ///< may be empty
  const double* intercept;
  Vector<double> products;
  Vector<double> slopes; ///< may be empty

  KOKKOS_FUNCTION void operator()(std::int64_t row, double& total) const {
    const RowLoss loss(signs(row), products(row) + *intercept);
    const double weight = weights.size() > 0 ? weights(row) : 1;
    if (slopes.size() > 0)
      slopes(row) = weight * loss.slope;
    total += weight * loss.value();
  }
};

struct SumSlopes {
  Vector<const double> slopes;

  KOKKOS_FUNCTION void operator()(std::int64_t row, double& total) const { total += slopes(row); }
};

class SpmvGradient {
public:
  SpmvGradient(const ExecutionSpace& space, const Dataset& data)
      : space_(space), columns_(data.columns()),
        matrix_(make_sparse_product(space, data, Orientation::as_stored)),
        transpose_(make_sparse_product(space, data, Orientation::transposed)),
        signs_(mirrored<MemorySpace>(space, data.labels.value_or(HostVector<double>()))),
        weights_(mirrored<MemorySpace>(space, data.weights.value_or(HostVector<double>()))),
        products_(zeros<Vector<double>>(space, "talus::logreg::products", data.rows())),
        slopes_(zeros<Vector<double>>(space, "talus::logreg::slopes", data.rows())),
        loss_("talus::logreg::loss", 1) {}

  double operator()(const Vector<const double>& points, const Vector<double>& gradient) const {
    settle(part_of(points, 0, gradient.size()), slopes_);
    if (points.size() > gradient.size())
      settle(part_of(points, gradient.size(), gradient.size()), {});
    transpose_(slopes_, part_of(gradient, 0, columns_));
    Kokkos::parallel_reduce("talus::logreg::sum_slopes", rows(), SumSlopes{slopes_},
                            Kokkos::subview(gradient, columns_));
    fence(space_);
    return loss_(0);
  }

private:
  using Rows = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>;

  Rows rows() const { return {space_, 0, static_cast<std::int64_t>(signs_.size())}; }

  void settle(const Vector<const double>& point, const Vector<double>& slopes) const {
    matrix_(part_of(point, 0, columns_), products_);
    Kokkos::parallel_reduce(
        "talus::logreg::settle", rows(),
        SettleProducts{signs_, weights_, point.data() + columns_, products_, slopes},
        Kokkos::subview(loss_, 0));
  }

  ExecutionSpace space_;
  std::size_t columns_;
  SparseProduct matrix_;
  SparseProduct transpose_;
  Vector<const double> signs_;
  Vector<const double> weights_;
  Vector<double> products_;
  Vector<double> slopes_;
  PinnedVector<double> loss_;
};

} // namespace

Gradient make_spmv_gradient(const ExecutionSpace& space, const Dataset& rows) {
  return SpmvGradient(space, rows);
}

} // namespace talus::logreg
