#include "mf/dsgd.hpp"

#include "core/host_threads.hpp"
#include "core/timer.hpp"
#include "mf/blocked_entries.hpp"
#include "mf/factor_tables.hpp"
#include "mf/kernels.hpp"
#include "train/average_timing.hpp"

#include <numeric>
#include <utility>

namespace talus::detail {
namespace {

template <class Scalar>
std::unique_ptr<Kernels<Scalar>> make_kernels(const ExecutionSpace& space, Shape shape) {
  if constexpr (host_backend)
    if (!shape.teams)
      return make_simd_kernels<Scalar>();
  constexpr int warp = 32;
  return make_team_kernels<Scalar>(space, std::max(1, space.concurrency() / warp));
}

/// The position of each slot of `axis`, whose ids are matched with `known`. An unseen id goes to
/// the spare record of some block, and is marked in `unseen`.
std::vector<Index> match_positions(const Communicator& comm, const Axis& axis, const Ids& known,
                                   const Partition& partition, int blocks,
                                   std::vector<bool>& unseen) {
  std::vector<Index> positions = known.translate(comm, axis.ids, axis.index_of_slot);
  unseen.resize(positions.size());
  for (std::size_t slot = 0; slot < positions.size(); ++slot) {
    unseen[slot] = positions[slot] == no_index;
    positions[slot] = unseen[slot] ? partition.spare(axis.index_of_slot[slot] % blocks)
                                   : partition.position_of(positions[slot]);
  }
  return positions;
}

std::vector<Index> own_positions(const Axis& axis, const Partition& partition) {
  std::vector<Index> positions = axis.index_of_slot;
  for (Index& position : positions)
    position = partition.position_of(position);
  return positions;
}

template <class Scalar>
class Dsgd final : public Engine {
public:
  Dsgd(const Context& context, RatingsData& train, RatingsData* test, Scaling scaling,
       const mf::Options& options, Shape shape)
      : context_(context), comm_(communicator_of(context)), options_(options),
        layout_(RowLayout::make<Scalar>(options.rank, options.method == mf::Method::adapm)),
        grid_(comm_, train, options.grid), own_(grid_.blocks_of(comm_.rank())),
        kernels_(make_kernels<Scalar>(context.space(), shape)) {
    train_ = make_blocks<Scalar>(
        comm_, grid_, std::move(train.entries),
        {own_positions(train.rows, grid_.rows), own_positions(train.columns, grid_.columns)},
        scaling);
    if (test != nullptr)
      add_test_entries(train, *test, scaling);
    // The factors come last, into the memory that the ratings have left.
    const SweepOptions ring{kernels_->workers(), options.prefetch_columns, shape.staged};
    comm_.agree(
        [&] { tables_ = std::make_unique<FactorTables<Scalar>>(context, grid_, layout_, ring); });
    for (const mf::Side side : both_sides)
      tables_->initialize(side, options);
  }

  Epoch train(int epoch, double step) override {
    const Timer timer;
    tables_->columns().arrange(block_order(epoch));
    const double arranging = timer.seconds();
    const UpdateRule<Scalar> rule = make_rule(step);
    const Random stream = Random(options_.seed, Purpose::entry_order).at(epoch);
    std::vector<double> errors(own_.size() * grid_.size);
    SweepTime time =
        tables_->columns().sweep([&](int i, int j, Records<Scalar> columns, const Poll& poll) {
          std::optional<Random> shuffle;
          if (options_.shuffle_entries)
            shuffle = stream.at(own_.begin + i).at(j);
          errors[i * grid_.size + j] =
              kernels_->train(block(train_, i, j, columns), rule, shuffle, poll);
        });
    time.comm += arranging * kernels_->workers();
    const double total = sum_blocks(errors);
    return {total,
            average_timing(comm_, timer.seconds(), time.compute, time.comm, kernels_->workers())};
  }

  Errors squared_errors(bool on_train) override {
    std::vector<double> train(own_.size() * grid_.size);
    std::vector<double> test(train.size());
    if (!on_train && !test_)
      return {};
    tables_->columns().sweep([&](int i, int j, Records<Scalar> columns, const Poll& poll) {
      if (on_train)
        train[i * grid_.size + j] = kernels_->squared_error(block(train_, i, j, columns), poll);
      if (test_)
        test[i * grid_.size + j] = kernels_->squared_error(block(*test_, i, j, columns), poll);
    });
    return {sum_blocks(train), sum_blocks(test)};
  }

  double penalty() override {
    const UpdateRule<Scalar> rule = make_rule(options_.step);
    double total = 0;
    for (const mf::Side side : both_sides) {
      const auto blocks = tables_->resident(side);
      std::vector<double> sums(grid_.size);
      const auto measure = [&](int n) {
        sums[blocks[n].block] = kernels_->penalty(blocks[n].records, layout_, rule);
      };
      run_on_workers("talus::mf::penalty", kernels_->workers(), static_cast<int>(blocks.size()),
                     measure);
      total += sum_in_order(sums);
    }
    return total;
  }

  std::int64_t unseen_test_entries() const override { return unseen_test_entries_; }

  Parameters parameters() override {
    return PerSide<SideParameters<Scalar>>{tables_->parameters(mf::Side::rows),
                                           tables_->parameters(mf::Side::columns)};
  }

  MatrixSlice everything(mf::Side side) override { return tables_->everything(side); }

  void assign(mf::Side side, Extent extent, const MatrixSlice& values) override {
    tables_->assign(side, extent, values);
  }

private:
  void add_test_entries(const RatingsData& train, RatingsData& test, Scaling scaling) {
    PerSide<std::vector<bool>> unseen;
    const auto rows =
        match_positions(comm_, test.rows, train.rows.ids, grid_.rows, grid_.size, unseen.rows);
    const auto columns = match_positions(comm_, test.columns, train.columns.ids, grid_.columns,
                                         grid_.size, unseen.columns);
    test.entries.for_each([&](const Entry& entry) {
      unseen_test_entries_ += unseen.rows[entry.row] || unseen.columns[entry.column] ? 1 : 0;
    });
    unseen_test_entries_ = comm_.sum(unseen_test_entries_);
    test_ = make_blocks<Scalar>(comm_, grid_, std::move(test.entries), {rows, columns}, scaling);
  }

  UpdateRule<Scalar> make_rule(double step) const {
    const auto lambda = static_cast<Scalar>(options_.lambda);
    if (options_.method == mf::Method::adapm)
      return AdaPmRule<Scalar>{static_cast<Scalar>(step), lambda};
    return RecommenderRule<Scalar>{static_cast<Scalar>(step), lambda};
  }

  /// The first row of the epoch's Latin square; each further row is the one before, shifted by one.
  std::vector<int> block_order(int epoch) const {
    std::vector<int> order(grid_.size);
    std::iota(order.begin(), order.end(), 0);
    Random random = Random(options_.seed, Purpose::block_order).at(epoch);
    for (int i = 1; options_.shuffle_blocks && i < grid_.size; ++i)
      std::swap(order[i], order[random.below(i + 1)]);
    return order;
  }

  Block<Scalar> block(const BlockedEntries<Scalar>& entries, int i, int j,
                      Records<Scalar> columns) const {
    const std::int64_t* first_run = &entries.first_run[i * grid_.size + j];
    return {.layout = layout_,
            .rows = tables_->rows(),
            .columns = columns,
            .first_column = grid_.columns.start(j),
            .cells = entries.cells.data(),
            .runs = entries.runs.data() + first_run[0],
            .run_count = first_run[1] - first_run[0]};
  }

  /// Sums a value for each block along one side, each of which only one rank has set.
  double sum_in_order(std::vector<double>& values) const {
    comm_.sum_each(values);
    return std::accumulate(values.begin(), values.end(), 0.0);
  }

  /// Sums a value for each of this rank's blocks, over all ranks, in the order of the grid.
  double sum_blocks(const std::vector<double>& values) const {
    std::vector<double> rows(grid_.size);
    for (std::size_t at = 0; at < values.size(); ++at)
      rows[own_.begin + at / grid_.size] += values[at];
    return sum_in_order(rows);
  }

  Context context_;
  const Communicator& comm_;
  mf::Options options_;
  RowLayout layout_;
  Grid grid_;
  Range own_;
  std::unique_ptr<Kernels<Scalar>> kernels_;
  BlockedEntries<Scalar> train_;
  std::optional<BlockedEntries<Scalar>> test_;
  std::int64_t unseen_test_entries_ = 0;
  std::unique_ptr<FactorTables<Scalar>> tables_;
};

} // namespace

std::unique_ptr<Engine> make_dsgd(const Context& context, RatingsData& train, RatingsData* test,
                                  Scaling scaling, const mf::Options& options, Shape shape) {
  if (options.precision == mf::Precision::float32)
    return std::make_unique<Dsgd<float>>(context, train, test, scaling, options, shape);
  return std::make_unique<Dsgd<double>>(context, train, test, scaling, options, shape);
}

} // namespace talus::detail
