#include "logreg/kernels/gradient.hpp"

#include "core/kokkos/kokkos_compat.hpp"
#include "core/kokkos/lanes.hpp"

namespace talus::logreg {
namespace {

/// A group of lanes goes through its rows, and sums the gradient, the intercept's slope and the
/// loss into its own row of `partial`. Lane l has the columns l, l + width, ... The first `slices`
/// of them stay in registers, and are loaded a row ahead.
template <int Lanes>
struct DenseRowSums {
  static constexpr int slices = 8;
  using Group = LaneGroup<Lanes>;
  using Registers = PerLane<double[slices]>;

  const double* features;
  const double* signs;
  const double* weights; ///< may be null
  std::int64_t rows;
  int columns;
  const double* first_point;
  const double* last_point;
  int groups;
  double* partial;

  KOKKOS_FORCEINLINE_FUNCTION void load(const Group& group, std::int64_t row, Registers& x) const {
    group.each([&](int lane) {
      for (int s = 0, j = lane; s < slices; ++s, j += group.width())
        x[lane][s] = row < rows && j < columns ? features[row * columns + j] : 0;
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION RowLoss loss_at(const Group& group, const double* point,
                                              std::int64_t row, Registers& x) const {
    const int width = group.width();
    const double sign = signs[row];
    const auto product = group.template sum<double>([&](int lane) {
      double part = 0;
      for (int s = 0, j = lane; s < slices; ++s, j += width)
        part += j < columns ? x[lane][s] * point[j] : 0;
      for (std::int64_t j = slices * width + lane; j < columns; j += width)
        part += features[row * columns + j] * point[j];
      return part;
    });
    return {sign, product + point[columns]};
  }

  KOKKOS_FUNCTION void operator()(const Group& group) const {
    const int width = group.width();
    const int held = slices * width;
    double* own = partial + group.index() * (columns + std::int64_t{2});
    group.each([&](int lane) {
      for (std::int64_t j = held + lane; j < columns; j += width)
        own[j] = 0;
    });
    Registers sums;
    Registers next;
    double slopes = 0;
    LossSum loss;
    load(group, group.index(), next);
    for (std::int64_t row = group.index(); row < rows; row += groups) {
      Registers x = next;
      load(group, row + groups, next);
      const RowLoss at_first = loss_at(group, first_point, row, x);
      const double weight = weights != nullptr ? weights[row] : 1;
      const double slope = weight * at_first.slope;
      loss.add(last_point == first_point ? at_first : loss_at(group, last_point, row, x), weight);
      slopes += slope;
      group.each([&](int lane) {
        for (int s = 0; s < slices; ++s)
          sums[lane][s] += slope * x[lane][s];
        for (std::int64_t j = held + lane; j < columns; j += width)
          own[j] += slope * features[row * columns + j];
      });
    }
    group.each([&](int lane) {
      for (int s = 0, j = lane; s < slices; ++s, j += width)
        if (j < columns)
          own[j] = sums[lane][s];
      if (lane == 0) {
        own[columns] = slopes;
        own[columns + 1] = loss.total();
      }
    });
  }
};

/// A warp adds up a column of `partial`, in a fixed order. The last is the loss.
struct AddGroups {
  Matrix<const double> partial;
  double* gradient;
  double* loss;

  KOKKOS_FUNCTION void operator()(const Warp& warp) const {
    const std::size_t column = warp.index();
    const auto total = warp.sum<double>([&](int lane) {
      double part = 0;
      for (std::size_t group = lane; group < partial.extent(0); group += warp.width())
        part += partial(group, column);
      return part;
    });
    warp.once([&] { *(column + 1 < partial.extent(1) ? gradient + column : loss) = total; });
  }
};

template <class Sums>
class TeamGradient {
public:
  TeamGradient(const ExecutionSpace& space, DeviceRows rows)
      : space_(space), rows_(std::move(rows)),
        partial_(
            allocate<Matrix<double>>(space, "talus::logreg::partial", groups(), rows_.columns + 2)),
        loss_("talus::logreg::loss", 1) {}

  double operator()(const Vector<const double>& points, const Vector<double>& gradient) const {
    const int count = partial_.extent_int(0);
    for_each_group<typename Sums::Group>(
        "talus::logreg::gradient", space_, count,
        Sums{rows_.dense.data(), rows_.signs.data(),
             rows_.weights.size() > 0 ? rows_.weights.data() : nullptr, rows_.count,
             static_cast<int>(rows_.columns), points.data(),
             points.data() + points.size() - gradient.size(), count, partial_.data()});
    for_each_group<Warp>("talus::logreg::add_groups", space_, rows_.columns + 2,
                         AddGroups{partial_, gradient.data(), loss_.data()});
    fence(space_);
    return loss_(0);
  }

private:
  /// So many registers leave room for a quarter of a GPU's threads. And each group must read far
  /// more than it writes.
  std::int64_t groups() const {
    constexpr std::int64_t least_rows = 16;
    const int resident = Sums::Group::resident(space_) / (host_launches ? 1 : 4);
    return std::clamp<std::int64_t>(rows_.count / least_rows, 1, resident);
  }

  ExecutionSpace space_;
  DeviceRows rows_;
  Matrix<double> partial_;
  PinnedVector<double> loss_;
};

} // namespace

// Narrow rows go two to a warp, which halves the cost of their exponentials and reductions.
Gradient make_team_gradient(const ExecutionSpace& space, const Dataset& rows) {
  using Narrow = DenseRowSums<usual_lanes / 2>;
  if constexpr (lanes_as_asked)
    if (rows.columns() <= Narrow::slices * usual_lanes / 2)
      return TeamGradient<Narrow>(space, DeviceRows::of(space, rows));
  return TeamGradient<DenseRowSums<usual_lanes>>(space, DeviceRows::of(space, rows));
}

} // namespace talus::logreg
