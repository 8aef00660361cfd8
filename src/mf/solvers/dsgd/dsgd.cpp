#include "mf/solvers/grid_solver.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/util/timer.hpp"
#include "mf/layout/device_entries.hpp"
#include "mf/layout/grid.hpp"
#include "mf/solvers/dsgd/column_ring.hpp"
#include "train/average_timing.hpp"

#include <fmt/format.h>

#include <utility>

namespace talus::mf {
namespace {

/// Stratified SGD (Gemulla, Nijkamp, Haas and Sismanis, 2011) on `options.grid` squared blocks.
template <class Scalar>
class Dsgd final : public GridSolver<Scalar> {
  using Base = GridSolver<Scalar>;
  using Base::comm, Base::context, Base::grid, Base::kernels, Base::layout, Base::options;

public:
  Dsgd(const Context& on, data::RatingsData& train, const HeldOut& held_out, Scaling scaling,
       const Options& chosen, int draw = 0)
      : Base(on, train, chosen, chosen.grid, draw), own_(grid.blocks_of(comm.rank())) {
    if (draw == 0 && ranks_pairs() && grid.size > largest_fixed_grid)
      ratings_ = data::copy_of(comm, train);
    train_ = cut(std::move(train.entries), this->training_positions(train), scaling);
    this->repeats = comm.sum(train_.repeats);
    for (data::RatingsData* set : held_out) {
      const auto positions = this->test_positions(train, *set);
      held_out_.push_back(cut(std::move(set->entries), positions, scaling));
    }
    // The factors come last, into the memory that the ratings have left.
    if (draw == 0)
      trim_heap();
    const SweepOptions ring{kernels->workers(), options.column_lookahead > 0};
    comm.agree([&] {
      columns_ = std::make_unique<ColumnRing<Scalar>>(context, grid, layout.width, ring);
      rows_ =
          allocate<Matrix<Scalar>>(context.space(), "talus::mf::rows",
                                   grid.positions_of(Side::rows, comm.rank()).size(), layout.width);
    });
    this->initialize();
  }

  Solver::Epoch train(int epoch, double step) override {
    return ratings_ ? train_on_new_blocks(*ratings_, epoch, step) : train_on_blocks(epoch, step);
  }

  Solver::Errors squared_errors(bool on_train) override {
    std::vector<double> train(own_.size() * grid.size);
    std::vector<std::vector<double>> held_out(held_out_.size(), train);
    if (!on_train && held_out_.empty())
      return {};
    columns_->sweep([&](int i, int j, Records<Scalar> columns, const Poll& poll) {
      const auto measure = [&](const BlockedEntries<Scalar>& all) {
        const Block<Scalar> entries = block(all, i, j, columns);
        if (entries.run_count == 0)
          return 0.0;
        return ranks_pairs() ? kernels->rank_pairs({entries, {}, negatives(0, i, j)}, poll)
                             : kernels->squared_error(entries, poll);
      };
      if (on_train)
        train[i * grid.size + j] = measure(train_);
      for (std::size_t set = 0; set < held_out.size(); ++set)
        held_out[set][i * grid.size + j] = measure(held_out_[set]);
    });
    Solver::Errors errors{sum_blocks(train)};
    for (std::vector<double>& blocks : held_out)
      errors.held_out.push_back(sum_blocks(blocks));
    return errors;
  }

  void free_entries() override {
    ratings_.reset();
    train_ = {};
    held_out_.clear();
  }

  std::function<void()> snapshot() override {
    std::function<void()> restore;
    comm.agree([&] {
      restore = [this, rows = duplicate(context.space(), "talus::mf::snapshot", rows_),
                 restore_columns = columns_->snapshot()] {
        copy_and_wait(context.space(), rows_, rows);
        restore_columns();
      };
    });
    return restore;
  }

private:
  /// BPR compares a column only with those of its block. With many blocks that are always the same,
  /// nothing would put the scores of different blocks on one scale.
  static constexpr int largest_fixed_grid = 4;

  Solver::Epoch train_on_blocks(int epoch, double step) {
    const Timer timer;
    // The first row of the epoch's Latin square; each further row is the one before, shifted by
    // one.
    columns_->arrange(this->block_order(epoch, grid.size));
    const double arranging = timer.seconds();
    const UpdateRule<Scalar> rule = this->make_rule(step);
    const Random stream = Random(options.seed, Purpose::entry_order).at(epoch);
    std::vector<double> errors(own_.size() * grid.size);
    SweepTime time = columns_->sweep([&](int i, int j, Records<Scalar> columns, const Poll& poll) {
      const Block<Scalar> entries = block(train_, i, j, columns);
      if (entries.run_count == 0) // as most are, in a large grid on little data
        return;
      std::optional<Shuffle> shuffle;
      if (options.shuffle_entries)
        shuffle = Shuffle{stream.at(own_.begin + i).at(j)};
      errors[i * grid.size + j] =
          ranks_pairs() ? kernels->rank_pairs({entries, make_pair_rule<Scalar>(options, step),
                                               negatives(epoch, i, j), options.shuffle_entries},
                                              poll)
                        : kernels->train(entries, rule, shuffle, poll);
    });
    time.comm += arranging * kernels->workers();
    const double total = sum_blocks(errors);
    return {total, train::average_timing(comm, timer.seconds(), time.compute, time.comm,
                                         kernels->workers())};
  }

  /// This solver's own blocks stay as they are, so that its losses can be compared between epochs.
  Solver::Epoch train_on_new_blocks(const data::RatingsData& all, int epoch, double step) {
    const Timer timer;
    data::RatingsData ratings = data::copy_of(comm, all);
    Dsgd drawn(context, ratings, {}, {}, options, epoch);
    const auto pass_on = [](Solver& from, Solver& to) {
      for (const Side side : both_sides)
        to.assign(side, Solver::Extent::everything, from.everything(side));
    };
    pass_on(*this, drawn);
    Solver::Epoch result = drawn.train_on_blocks(epoch, step);
    pass_on(drawn, *this);
    const double seconds = comm.max(timer.seconds());
    result.timing.comm_seconds += seconds - std::exchange(result.timing.seconds, seconds);
    return result;
  }

  BlockedEntries<Scalar> cut(io::EntryList entries,
                             const PerSide<std::vector<io::Index>>& positions,
                             Scaling scaling) const {
    auto placed = place_entries<Scalar>(comm, grid, std::move(entries), positions, scaling);
    const int rank = comm.rank();
    BlockedEntries<Scalar> blocks;
    comm.agree([&] {
      blocks = sorts_on_device(context, placed)
                   ? make_blocks_on_device(context.space(), grid, rank, std::move(placed))
                   : make_blocks(context.space(), grid, rank,
                                 sort_entries(grid, rank, std::move(placed)));
    });
    return blocks;
  }

  bool ranks_pairs() const { return this->objective.pairwise; }

  /// Measurements take those of epoch 0, so that they can be compared.
  Random negatives(int epoch, int i, int j) const {
    return Random(options.seed, Purpose::negative_samples).at(epoch).at(own_.begin + i).at(j);
  }

  FactorShare<Scalar> share(Side side) override {
    if (side == Side::rows)
      return {context, grid, side, layout, rows_.data()};
    std::vector<typename FactorShare<Scalar>::Resident> blocks(own_.size());
    for (int offset = 0; offset < own_.size(); ++offset)
      blocks[offset] = {columns_->block(offset), columns_->records(offset)};
    return {context, grid, side, layout, std::move(blocks)};
  }

  Block<Scalar> block(const BlockedEntries<Scalar>& entries, int i, int j,
                      Records<Scalar> columns) const {
    const std::int64_t* first_run = &entries.first_run[i * grid.size + j];
    return {.layout = layout,
            .rows = rows_.data(),
            .columns = columns,
            .first_column = grid.columns.start(j),
            .cells = entries.cells.data(),
            .runs = entries.runs.data() + first_run[0],
            .run_count = first_run[1] - first_run[0]};
  }

  /// Sums a value for each of this rank's blocks, over all ranks, in the order of the grid.
  double sum_blocks(const std::vector<double>& values) const {
    std::vector<double> rows(grid.size);
    for (std::size_t at = 0; at < values.size(); ++at)
      rows[own_.begin + at / grid.size] += values[at];
    return this->sum_in_order(rows);
  }

  Range own_;
  std::optional<data::RatingsData> ratings_; ///< if each epoch draws its blocks anew
  BlockedEntries<Scalar> train_;
  std::vector<BlockedEntries<Scalar>> held_out_;
  Matrix<Scalar> rows_; ///< of this rank's row blocks, which stay
  std::unique_ptr<ColumnRing<Scalar>> columns_;
};

Options with_grid(const Context& context, const data::RatingsData& ratings, Options options) {
  const Objective& objective = objective_of(options.method);
  const std::int64_t columns = ratings.columns.ids.count();
  const std::int64_t workers = context.sum(traits_of(context).teams ? 1 : context.threads());

  if (options.grid == 0)
    options.grid =
        objective.grid_follows_workers
            ? static_cast<int>(std::min<std::int64_t>(workers, largest_grid))
            : default_grid(ratings.rows.ids.count(), columns / objective.columns_per_block,
                           ratings.statistics.count, context.size(), workers);
  if (objective.pairwise && options.grid > 1 && columns < 2 * std::int64_t{options.grid})
    throw OptionError(
        fmt::format("BPR needs two columns in a block, so a grid of {} is too large for {} columns",
                    options.grid, columns));
  return options;
}

} // namespace

SolverFactory dsgd_factory() {
  return {.check = [](const Options&) {},
          .complete = with_grid,
          .unused_options = {"synchronous", "early_stop"},
          .single_warp_cause =
              [](const Options& options) {
                return std::string(options.shuffle_entries ? "" : "`.shuffle_entries = 0`");
              },
          .make = make_solver<Dsgd>};
}

} // namespace talus::mf
