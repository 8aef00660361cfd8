#include "mf/solvers/grid_solver.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/util/timer.hpp"
#include "mf/layout/device_entries.hpp"
#include "mf/layout/grid.hpp"
#include "mf/solvers/store_sgd/damping.hpp"
#include "train/average_timing.hpp"

#include <numeric>
#include <thread>

namespace talus::mf {
namespace {

using store::Statistics;

std::vector<store::Key> keys_in(Range range) {
  std::vector<store::Key> keys(range.size());
  std::iota(keys.begin(), keys.end(), range.begin);
  return keys;
}

/// Without indices, the records are consecutive.
template <class Scalar>
using Located = store::Slots<Scalar>;

template <class Scalar>
class StoreSgd final : public GridSolver<Scalar> {
  using Base = GridSolver<Scalar>;
  using Base::comm, Base::context, Base::grid, Base::kernels, Base::layout, Base::options;
  using Entries = WindowedEntries<Scalar>;
  using Store = store::Store<Scalar>;

public:
  StoreSgd(const Context& on, data::RatingsData& train, const HeldOut& held_out, Scaling scaling,
           const Options& chosen)
      : Base(on, train, chosen, chosen.windows), workers_(kernels->workers()),
        train_(
            cut(std::move(train.entries), this->training_positions(train), scaling, columnwise())),
        held_out_(cut_held_out(train, held_out, scaling)),
        stores_{make_store(Side::rows), make_store(Side::columns)},
        own_keys_{keys_in(grid.positions_of(Side::rows, comm.rank())),
                  keys_in(grid.positions_of(Side::columns, comm.rank()))},
        damping_(context, layout, comm.size(), options.windows) {
    this->repeats = comm.sum(train_.repeats);
    if (options.announce_rows)
      stores_.rows.intend(own_keys_.rows, 0, store::forever);
    stores_.rows.synchronize();
    this->initialize();
  }

  Solver::Epoch train(int epoch, double step) override {
    const Timer timer;
    const Statistics before = statistics();
    Store& columns = stores_.columns;
    const std::vector<int> order = window_order(epoch);
    const store::Clock start = columns.clock();
    int announced = 0;
    const auto announce_from = [&](int turn) {
      for (const int end = announced_by(order, turn); announced < end; ++announced)
        columns.intend(train_.keys[order[announced]], start + announced, start + announced + 1);
    };
    announce_from(0);
    columns.synchronize();

    Pass pass{epoch, step, stores_.rows.slots(own_keys_.rows), std::vector<Worker>(workers_)};

    for (int turn = 0; turn < options.windows; ++turn) {
      announce_from(turn);
      train_window(pass, turn, order[turn]);
      if (options.synchronous)
        columns.synchronize();
      columns.advance();
    }
    columns.synchronize();
    stores_.rows.synchronize();
    return report(pass, before, timer);
  }

  Solver::Errors squared_errors(bool on_train) override {
    if (!on_train && held_out_.empty())
      return {};
    const Located<Scalar> rows{pull(Side::rows, own_keys_.rows), {}};
    const auto sum_over_ranks = [&](double own) {
      stores_.columns.synchronize();
      const auto sums = comm.allgather(own);
      return std::accumulate(sums.begin(), sums.end(), 0.0);
    };
    Solver::Errors errors{on_train ? sum_over_ranks(squared_error(train_, rows)) : 0};
    for (const Entries& set : held_out_)
      errors.held_out.push_back(sum_over_ranks(squared_error(set, rows)));
    return errors;
  }

  std::function<void()> snapshot() override {
    PerSide<Matrix<Scalar>> records;
    for (const Side side : both_sides) {
      comm.agree([&] {
        records[side] = allocate<Matrix<Scalar>>(context.space(), "talus::mf::snapshot",
                                                 own_keys_[side].size(), layout.width);
      });
      stores_[side].pull(own_keys_[side], records[side]);
      stores_.columns.synchronize();
    }
    return [this, records] {
      for (const Side side : both_sides)
        stores_[side].assign(own_keys_[side], records[side]);
    };
  }

private:
  struct Worker {
    std::int64_t updates = 0;
    double squared_error = 0;
    double seconds = 0;
  };

  /// One epoch on this rank.
  struct Pass {
    int epoch;
    double step;
    Located<Scalar> rows;
    std::vector<Worker> workers;
  };

  bool columnwise() const { return options.algorithm == Algorithm::columnwise; }

  Entries cut(io::EntryList entries, const PerSide<std::vector<io::Index>>& positions,
              Scaling scaling, bool by_column) const {
    auto placed = place_entries<Scalar>(comm, grid, std::move(entries), positions, scaling);
    const int rank = comm.rank();
    std::optional<Random> deal;
    if (options.shuffle_entries)
      deal = Random(options.seed, Purpose::entry_windows).at(rank);
    Entries result;
    comm.agree([&] {
      if (sorts_on_device(context, placed)) {
        result = by_column ? cut_by_column_on_device(context.space(), grid, rank, std::move(placed))
                           : cut_by_row_on_device(context.space(), grid, rank, std::move(placed),
                                                  options.windows, deal);
        return;
      }
      const SortedEntries<Scalar> sorted = sort_entries(grid, rank, std::move(placed));
      result = by_column ? cut_by_column(context.space(), sorted, grid.columns, grid.size, workers_)
                         : cut_by_row(context.space(), sorted, grid.columns.start(grid.size),
                                      options.windows, workers_, deal);
    });
    return result;
  }

  /// By column, so that a pass pulls each once.
  std::vector<Entries> cut_held_out(const data::RatingsData& train, const HeldOut& sets,
                                    Scaling scaling) {
    std::vector<Entries> held_out;
    for (data::RatingsData* set : sets) {
      const auto positions = this->test_positions(train, *set);
      held_out.push_back(cut(std::move(set->entries), positions, scaling, true));
    }
    return held_out;
  }

  Store make_store(Side side) const {
    return {context, grid.partition(side).start(grid.size), layout.width, options.store};
  }

  /// Under `columnwise`, the ranks start evenly spread over one order of the column blocks. They
  /// then never want a column at the same time, so it moves, and nothing is stale.
  std::vector<int> window_order(int epoch) const {
    std::vector<int> order = this->block_order(epoch, options.windows);
    if (columnwise())
      std::ranges::rotate(order, order.begin() +
                                     std::int64_t{options.windows} * comm.rank() / comm.size());
    else if (!options.shuffle_entries)
      std::ranges::sort(order);
    return order;
  }

  /// How many windows are announced when `turn` begins: the two after it, which lets their rows
  /// travel in good time, and as many more as the look-ahead asks for.
  int announced_by(const std::vector<int>& order, int turn) const {
    if (options.column_lookahead == 0)
      return 0;
    int end = turn + 1;
    for (std::int64_t ahead = 0;
         end < options.windows && (end <= turn + 2 || ahead < options.column_lookahead); ++end)
      ahead += columnwise() ? std::ssize(train_.keys[order[end]]) / workers_
                            : train_.entries_in(order[end] * workers_);
    return end;
  }

  Block<Scalar> block(const Entries& entries, int part, const Located<Scalar>& rows,
                      const Located<Scalar>& columns) const {
    const Located<Scalar>& of_runs = entries.by_column ? columns : rows;
    const Located<Scalar>& of_cells = entries.by_column ? rows : columns;
    const std::size_t count =
        of_cells.indices.size() > 0 ? of_cells.indices.size() : of_cells.rows.extent(0);
    return {.layout = layout,
            .rows = of_runs.rows.data(),
            .columns = {of_cells.rows.data(), static_cast<std::int64_t>(count)},
            .cells = entries.cells.data(),
            .runs = entries.runs.data() + entries.first_run[part],
            .run_count = entries.first_run[part + 1] - entries.first_run[part],
            .row_slots = of_runs.indices.data(),
            .column_slots = of_cells.indices.data()};
  }

  /// Lets the stores move on, if it is called on the thread that made it. Counts its `seconds`.
  std::function<void()> poller(double& seconds) {
    return [this, &seconds, mpi_thread = std::this_thread::get_id()] {
      if (comm.size() == 1 || std::this_thread::get_id() != mpi_thread)
        return;
      const Timer timer;
      stores_.columns.progress();
      if (!options.announce_rows)
        stores_.rows.progress();
      seconds += timer.seconds();
    };
  }

  std::optional<Shuffle> shuffle_of(int epoch, int part) const {
    const Shuffle shuffle{
        Random(options.seed, Purpose::entry_order).at(epoch).at(comm.rank()).at(part),
        columnwise() ? options.shuffle_blocks : options.shuffle_entries, options.shuffle_entries};
    return shuffle.runs || shuffle.cells ? std::optional(shuffle) : std::nullopt;
  }

  // Threads share the records of one side without locks.
  void train_window(Pass& pass, int turn, int window) {
    const Located<Scalar> columns = stores_.columns.slots(train_.keys[window]);
    const bool damped = comm.size() > 1 && !columnwise();
    if (damped)
      damping_.remember(columns.rows, columns.indices);
    const UpdateRule<Scalar> rule = this->make_rule(pass.step);
    double polling = 0;
    const std::function<void()> poll = poller(polling);
    run_on_workers("talus::mf::window", workers_, workers_, [&](int number) {
      const Timer timer;
      Worker& worker = pass.workers[number];
      const int part = window * workers_ + number;
      Block<Scalar> entries = block(train_, part, pass.rows, columns);
      if (options.early_stop > 0 && options.early_stop - worker.updates < train_.entries_in(part))
        entries.limit = options.early_stop - worker.updates;
      worker.squared_error += kernels->train(entries, rule, shuffle_of(pass.epoch, part), poll);
      worker.updates += std::min(entries.limit, train_.entries_in(part));
      worker.seconds += timer.seconds();
    });
    pass.workers[0].seconds -= polling;
    if (damped)
      damping_.shorten_moves(columns.rows, columns.indices,
                             std::int64_t{pass.epoch - 1} * options.windows + turn, pass.step);
  }

  Statistics statistics() const {
    Statistics sum = stores_.rows.statistics();
    accumulate(sum, stores_.columns.statistics(), 1);
    return sum;
  }

  static void accumulate(Statistics& sum, const Statistics& other, int sign) {
    for (const auto count : {&Statistics::local_accesses, &Statistics::remote_accesses,
                             &Statistics::relocations, &Statistics::replicas, &Statistics::bytes})
      sum.*count += sign * other.*count;
    sum.idle_seconds += sign * other.idle_seconds;
    if (sign > 0)
      for (const auto level : {&Statistics::live_replicas, &Statistics::resident_rows})
        sum.*level += other.*level;
  }

  Solver::Epoch report(const Pass& pass, const Statistics& before, const Timer& timer) const {
    struct Totals {
      Worker work;
      Statistics traffic;
    };
    Totals own{{}, statistics()};
    accumulate(own.traffic, before, -1);
    const auto add = [](Worker& sum, const Worker& other) {
      sum = {sum.updates + other.updates, sum.squared_error + other.squared_error,
             sum.seconds + other.seconds};
    };
    for (const Worker& worker : pass.workers)
      add(own.work, worker);
    Totals all;
    for (const Totals& rank : comm.allgather(own)) {
      add(all.work, rank.work);
      accumulate(all.traffic, rank.traffic, 1);
    }
    const double seconds = timer.seconds();
    const double communicating =
        std::max(0.0, (seconds - own.traffic.idle_seconds) * workers_ - own.work.seconds);
    return {all.work.squared_error,
            train::average_timing(comm, seconds, own.work.seconds, communicating, workers_),
            all.work.updates, all.traffic};
  }

  /// Valid until the next pull of that side.
  Matrix<Scalar> pull(Side side, const std::vector<store::Key>& keys) {
    const Matrix<Scalar> records(grown(context.space(), pulled_[side], keys.size() * layout.width),
                                 keys.size(), layout.width);
    stores_[side].pull(keys, records);
    return records;
  }

  /// On this rank, with the columns of one window at a time.
  double squared_error(const Entries& entries, const Located<Scalar>& rows) {
    std::vector<double> sums(workers_);
    double polling = 0;
    const std::function<void()> poll = poller(polling);
    for (int window = 0; window < entries.windows(); ++window) {
      const Located<Scalar> columns{pull(Side::columns, entries.keys[window]), {}};
      run_on_workers("talus::mf::squared_error", workers_, workers_, [&](int worker) {
        sums[worker] +=
            kernels->squared_error(block(entries, window * workers_ + worker, rows, columns), poll);
      });
    }
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  FactorShare<Scalar> share(Side side) override {
    share_ = pull(side, own_keys_[side]);
    stores_.columns.synchronize();
    return {context, grid, side, layout, share_.data()};
  }

  void keep_share(Side side) override {
    stores_[side].assign(own_keys_[side], std::exchange(share_, {}));
  }

  int workers_;
  Entries train_;
  std::vector<Entries> held_out_;
  PerSide<Store> stores_;
  PerSide<std::vector<store::Key>> own_keys_; ///< of this rank's blocks of the grid
  Damping<Scalar> damping_;
  PerSide<Vector<Scalar>> pulled_;
  Matrix<Scalar> share_;
};

Options with_windows(const Context& context, const data::RatingsData& /*ratings*/,
                     Options options) {
  const int ranks = context.size();
  const bool columnwise = options.algorithm == Algorithm::columnwise;
  constexpr int blocks_per_rank = 4;
  const int random_windows = ranks <= 2 ? 32 : 64; // more replicas need more merges
  const int blocks = ranks == 1 ? 1 : std::min(blocks_per_rank * ranks, largest_grid);
  if (options.windows == 0)
    options.windows = columnwise ? blocks : random_windows;
  if (columnwise && ranks > 1) // so that a window lies between two ranks' turns at a block
    options.windows = std::max(options.windows, std::min(2 * ranks, largest_grid));
  options.grid = columnwise ? options.windows : blocks;
  options.exact_loss =
      options.exact_loss || options.early_stop > 0; // the epoch meets only some errors
  return options;
}

void require_store_can_train(const Options& options) {
  if (objective_of(options.method).pairwise)
    throw OptionError("BPR needs the algorithm dsgd");
  if (options.nonnegative)
    throw OptionError("non-negative factors need the algorithm dsgd");
}

std::string exact_order_cause(const Options& options) {
  const bool columnwise = options.algorithm == Algorithm::columnwise;
  if (!options.shuffle_entries && !(columnwise && options.shuffle_blocks))
    return columnwise ? "`.shuffle_blocks = 0` with `.shuffle_entries = 0`"
                      : "`.shuffle_entries = 0`";
  return options.early_stop > 0 ? "`.early_stop`, in its last window," : "";
}

} // namespace

/// The algorithms `columnwise` and `plain_sgd`, which keep the factors in parameter stores and go
/// through a rank's entries in windows.
SolverFactory store_sgd_factory() {
  return {.check = require_store_can_train,
          .complete = with_windows,
          .unused_options = {"grid"},
          .single_warp_cause = exact_order_cause,
          .make = make_solver<StoreSgd>};
}

} // namespace talus::mf
