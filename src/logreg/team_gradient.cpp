#include "logreg/gradient.hpp"

#include "core/allocate.hpp"
#include "core/range.hpp"

namespace talus::detail {
namespace {

using Teams = Kokkos::TeamPolicy<ExecutionSpace>;

struct GradientOfRows {
  DeviceRows rows;
  Vector<const double> points;
  Vector<double> gradient;

  KOKKOS_FUNCTION double score(const Teams::member_type& team, std::int64_t row,
                               const double* point) const {
    double sum = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, rows.length(row)),
        [&](std::int64_t k, double& part) {
          part += rows.value(row, k) * point[rows.column(row, k)];
        },
        sum);
    return sum + point[rows.columns];
  }

  KOKKOS_FUNCTION void operator()(const Teams::member_type& team, double& loss) const {
    const std::int64_t row = std::int64_t{team.league_rank()} * team.team_size() + team.team_rank();
    if (row >= rows.count)
      return;
    const double* last = points.data() + points.size() - gradient.size();
    const RowLoss at_first(rows.signs(row), score(team, row, points.data()));
    const RowLoss at_last =
        last == points.data() ? at_first : RowLoss(rows.signs(row), score(team, row, last));
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, rows.length(row)), [&](std::int64_t k) {
      Kokkos::atomic_add(&gradient(rows.column(row, k)), at_first.slope * rows.value(row, k));
    });
    Kokkos::single(Kokkos::PerThread(team), [&] {
      Kokkos::atomic_add(&gradient(rows.columns), at_first.slope);
      loss += at_last.value();
    });
  }
};

} // namespace

GradientKernel make_team_gradient(const ExecutionSpace& space) {
  return [space](const DeviceRows& rows, const Vector<const double>& points,
                 const Vector<double>& gradient) {
    constexpr int team_size = host_backend ? 1 : 8;
    constexpr int lanes = host_backend ? 1 : 32;
    Kokkos::deep_copy(space, gradient, 0.0);
    double loss = 0;
    Kokkos::parallel_reduce(
        "talus::logreg::gradient",
        Teams(space, static_cast<int>(divide_up(rows.count, team_size)), team_size, lanes),
        GradientOfRows{rows, points, gradient}, loss);
    return loss;
  };
}

} // namespace talus::detail
