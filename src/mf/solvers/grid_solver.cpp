#include "mf/solvers/grid_solver.hpp"

#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/lanes.hpp"
#include "core/kokkos/profiling.hpp"

#include <numeric>

namespace talus::mf {
namespace {

template <class Scalar>
std::unique_ptr<Kernels<Scalar>> make_kernels(const Context& context, const Grid& grid,
                                              int passes) {
  if constexpr (host_backend)
    if (!traits_of(context).teams)
      return make_simd_kernels<Scalar>();
  return make_team_kernels<Scalar>(context.space(), Warp::resident(context.space()),
                                   {passes, grid.heaviest_share()}, context.size() > 1);
}

/// The position of each slot of `axis`, whose ids are matched with `known`. An unseen id goes to
/// the spare record of some block, and is marked in `unseen`.
std::vector<io::Index> match_positions(const Communicator& comm, const data::Axis& axis,
                                       const data::Ids& known, const Partition& partition,
                                       int blocks, std::vector<bool>& unseen) {
  std::vector<io::Index> positions = known.translate(comm, axis.ids, axis.index_of_slot);
  unseen.resize(positions.size());
  for (std::size_t slot = 0; slot < positions.size(); ++slot) {
    unseen[slot] = positions[slot] == io::no_index;
    positions[slot] = unseen[slot] ? partition.spare(axis.index_of_slot[slot] % blocks)
                                   : partition.position_of(positions[slot]);
  }
  return positions;
}

std::vector<io::Index> own_positions(const data::Axis& axis, const Partition& partition) {
  std::vector<io::Index> positions = axis.index_of_slot;
  for (io::Index& position : positions)
    position = partition.position_of(position);
  return positions;
}

} // namespace

template <class Scalar>
GridSolver<Scalar>::GridSolver(const Context& context, const data::RatingsData& train,
                               const Options& options, int passes, int draw)
    : context(context), comm(communicator_of(context)), options(options),
      objective(objective_of(options.method)),
      layout(RowLayout::make<Scalar>(options.rank, objective.with_squares)),
      grid(comm, train, options.grid, draw), kernels(make_kernels<Scalar>(context, grid, passes)) {}

template <class Scalar>
double GridSolver<Scalar>::penalty() {
  if (objective.pairwise)
    return 0; // its loss is reported bare

  const UpdateRule<Scalar> rule = make_rule(options.step);
  double total = 0;
  for (const Side side : both_sides) {
    const auto blocks = share(side).blocks();
    std::vector<double> sums(grid.size);
    const auto measure = [&](int n) {
      sums[blocks[n].block] = kernels->penalty(blocks[n].records, layout, rule);
    };
    run_on_workers("talus::mf::penalty", kernels->workers(), static_cast<int>(blocks.size()),
                   measure);
    total += sum_in_order(sums);
  }
  return total;
}

template <class Scalar>
Parameters GridSolver<Scalar>::parameters() {
  return PerSide<SideParameters<Scalar>>{share(Side::rows).parameters(),
                                         share(Side::columns).parameters()};
}

template <class Scalar>
void GridSolver<Scalar>::assign(Side side, Extent extent, const MatrixSlice& values) {
  share(side).assign(extent, values);
  keep_share(side);
}

template <class Scalar>
void GridSolver<Scalar>::initialize() {
  const ProfilingRegion region("talus::mf::initialize");
  for (const Side side : both_sides) {
    share(side).initialize(options);
    keep_share(side);
  }
}

template <class Scalar>
PerSide<std::vector<io::Index>>
GridSolver<Scalar>::training_positions(const data::RatingsData& train) const {
  return {own_positions(train.rows, grid.rows), own_positions(train.columns, grid.columns)};
}

template <class Scalar>
PerSide<std::vector<io::Index>> GridSolver<Scalar>::test_positions(const data::RatingsData& train,
                                                                   const data::RatingsData& test) {
  PerSide<std::vector<bool>> unseen;
  PerSide<std::vector<io::Index>> positions{
      match_positions(comm, test.rows, train.rows.ids, grid.rows, grid.size, unseen.rows),
      match_positions(comm, test.columns, train.columns.ids, grid.columns, grid.size,
                      unseen.columns)};
  std::int64_t count = 0;
  test.entries.for_each([&](const io::Entry& entry) {
    count += unseen.rows[entry.row] || unseen.columns[entry.column] ? 1 : 0;
  });
  unseen_test_entries_ += comm.sum(count);
  return positions;
}

template <class Scalar>
UpdateRule<Scalar> GridSolver<Scalar>::make_rule(double step) const {
  return PointwiseRules<Scalar>::make(options, static_cast<Scalar>(step),
                                      static_cast<Scalar>(options.lambda));
}

template <class Scalar>
std::vector<int> GridSolver<Scalar>::block_order(int epoch, int count) const {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  Random random = Random(options.seed, Purpose::block_order).at(epoch);
  for (int i = 1; options.shuffle_blocks && i < count; ++i)
    std::swap(order[i], order[random.below(i + 1)]);
  return order;
}

template <class Scalar>
double GridSolver<Scalar>::sum_in_order(std::vector<double>& values) const {
  KOKKOS_EXPECTS(!values.empty());
  comm.sum_each(values);
  return std::accumulate(values.begin(), values.end(), 0.0);
}

template class GridSolver<float>;
template class GridSolver<double>;

} // namespace talus::mf
