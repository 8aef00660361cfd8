#include "mf/solvers/solver.hpp"

#include "comm/slices.hpp"
#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/kokkos/spans.hpp"
#include "core/util/timer.hpp"
#include "mf/objective/objectives.hpp"
#include "mf/solvers/als/eigenbasis.hpp"
#include "mf/solvers/als/ordered_sums.hpp"
#include "mf/solvers/als/striped_entries.hpp"
#include "train/average_timing.hpp"

#include <fmt/format.h>

#include <numeric>

namespace talus::mf {
namespace {

constexpr Side other_than(Side side) {
  return side == Side::rows ? Side::columns : Side::rows;
}

/// The records in a stripe of `side`, or 0 if the other side's entries are not striped.
std::int64_t stripes_of(Side side, const data::RatingsData& train, int width) {
  const PerSide<std::int64_t> ids{train.rows.ids.count(), train.columns.ids.count()};
  return stripe_length(ids[other_than(side)], ids[side], train.statistics.count,
                       als_block_rows(width));
}

/// Alternating least squares: it solves for all columns while the rows are fixed, and then for all
/// rows. A record is the vector and, with biases, two more elements. A row has its bias and a 1
/// there, and a column a 1 and its bias, so that the product of two records is the prediction.
template <class Scalar>
class Als final : public Solver {
  using Problem = RowProblem<Scalar>;

public:
  Als(const Context& context, data::RatingsData& train, const HeldOut& held_out, Scaling scaling,
      const Options& options)
      : context_(context), comm_(communicator_of(context)), options_(options),
        objective_(objective_of(options.method)),
        width_(RowLayout::make<Scalar>(options.rank + (objective_.standardizes ? 2 : 0), false)
                   .padded_rank),
        shares_{share_of(Side::rows, train), share_of(Side::columns, train)},
        has_counts_(has_counts(train.has_values, options.min_value)),
        confidence_{options.confidence, has_counts_ ? train.statistics.mean : 1} {
    if constexpr (host_backend)
      if (!traits_of(context).teams)
        kernels_ = make_simd_als_kernels<Scalar>();
    if (!kernels_)
      kernels_ = make_team_als_kernels<Scalar>(context.space());
    take_entries(train, held_out, scaling);
    for (const Side side : both_sides) {
      const std::vector<std::int64_t> counts =
          entries_[side] ? entries_[side]->cell_counts() : striped_->cell_counts();
      used_[side] = comm_.sum(std::ssize(counts) - std::ranges::count(counts, 0));
      cells_ = comm_.sum(std::reduce(counts.begin(), counts.end()));
      const auto& reader = entries_[other_than(side)];
      std::int64_t ghosts = reader ? reader->most_ghosts() : 0;
      for (const auto& set : held_out_)
        ghosts = std::max(ghosts, side == Side::columns ? set->most_ghosts() : 0);
      comm_.agree([&] {
        records_[side] = allocate<Matrix<Scalar>>(context.space(), "talus::mf::records",
                                                  shares_[side].own().size() + ghosts, width_);
        losses_[side] = allocate<Vector<double>>(context.space(), "talus::mf::losses",
                                                 shares_[side].own().size());
        penalties_[side] = allocate<Vector<double>>(context.space(), "talus::mf::penalties",
                                                    shares_[side].own().size());
        initialize(side, counts);
      });
    }
  }

  Epoch train(int /*epoch*/, double /*step*/) override {
    const Timer timer;
    // Rows come last, so that they are close to what `fold_in` would find.
    double fetching = solve(Side::columns);
    fetching += solve(Side::rows);
    const double error = total(losses_.rows, Side::rows);
    const double seconds = timer.seconds();
    return {error, train::average_timing(comm_, seconds, seconds - fetching, fetching, 1)};
  }

  Errors squared_errors(bool on_train) override {
    Errors errors;
    for (const auto& set : held_out_) {
      pass(Side::rows, set.get(), {}, 0);
      errors.held_out.push_back(total(losses_.rows, Side::rows));
    }
    if (!on_train)
      return errors;
    for (const Side side : both_sides)
      pass(side, entries_[side].get(), {}, 0);
    errors.train = total(losses_.rows, Side::rows);
    if (objective_.implicit) { // the squared scores of all pairs
      const std::vector<double> rows = gram(Side::rows);
      const std::vector<double> columns = gram(Side::columns);
      for (std::size_t at = 0; at < rows.size(); ++at)
        errors.train += (at / width_ == at % width_ ? 1 : 2) * rows[at] * columns[at];
    }
    return errors;
  }

  double penalty() override {
    return total(penalties_.rows, Side::rows) + total(penalties_.columns, Side::columns);
  }

  std::int64_t unseen_test_entries() const override { return unseen_test_entries_; }
  /// Repeats of implicit feedback are its counts.
  std::int64_t repeated_entries() const override { return objective_.implicit ? 0 : repeats_; }

  void describe(io::Metadata& metadata) const override {
    if (!objective_.implicit)
      return;
    metadata["mean_count"] = fmt::to_string(confidence_.mean_count);
    metadata["penalty_per_weight"] = fmt::to_string(penalty_per_weight(Side::rows));
    metadata["used_columns"] = fmt::to_string(used_.columns);
  }

  Parameters parameters() override {
    PerSide<SideParameters<Scalar>> sides;
    for (const Side side : both_sides) {
      const HostMatrix<Scalar> records = even_share(side);
      auto& [vectors, biases] = sides[side] = {
          allocate<HostMatrix<Scalar>>("talus::mf::vectors", records.extent(0), options_.rank),
          HostVector<Scalar>("talus::mf::biases", records.extent(0))};
      for (std::size_t i = 0; i < records.extent(0); ++i) {
        std::copy_n(&records(i, 0), options_.rank, &vectors(i, 0));
        biases(i) = objective_.standardizes ? records(i, bias(side)) : 0;
      }
    }
    return sides;
  }

  MatrixSlice everything(Side side) override {
    const HostMatrix<Scalar> records = even_share(side);
    const HostMatrix<double> values("talus::mf::state", records.extent(0), options_.rank + 2);
    for (std::size_t i = 0; i < records.extent(0); ++i) {
      std::copy_n(&records(i, 0), options_.rank, &values(i, 0));
      values(i, options_.rank) = objective_.standardizes ? records(i, bias(side)) : 0;
    }
    return {shares_[side].ids(), comm_.share(shares_[side].ids()).begin, values};
  }

  void assign(Side side, Extent extent, const MatrixSlice& slice) override {
    comm::require_consecutive(comm_, slice);
    const int length = options_.rank + (extent == Extent::everything ? 2 : 0);
    if (slice.total_rows != shares_[side].ids() || slice.values.extent_int(1) != length)
      throw Error(fmt::format("expected {} values for each of {} {}, but got {} for each of {}",
                              length, shares_[side].ids(), side == Side::rows ? "rows" : "columns",
                              slice.values.extent(1), slice.total_rows));
    const HostMatrix<double> values = comm::take_rows(comm_, slice.values, shares_[side].own_ids());
    const auto records =
        duplicate<Kokkos::HostSpace>(context_.space(), "talus::mf::records", own(side));
    for (std::size_t i = 0; i < values.extent(0); ++i) {
      std::copy_n(&values(i, 0), options_.rank, &records(i, 0));
      if (extent == Extent::everything && objective_.standardizes)
        records(i, bias(side)) = static_cast<Scalar>(values(i, options_.rank));
    }
    copy_and_wait(context_.space(), own(side), records);
  }

  std::function<void()> snapshot() override {
    PerSide<Matrix<Scalar>> kept;
    comm_.agree([&] {
      for (const Side side : both_sides)
        kept[side] = duplicate(context_.space(), "talus::mf::snapshot", own(side));
    });
    return [this, kept] {
      for (const Side side : both_sides)
        copy_and_wait(context_.space(), own(side), kept[side]);
    };
  }

private:
  BlockShare share_of(Side side, const data::RatingsData& train) const {
    return {comm_, (side == Side::rows ? train.rows : train.columns).ids.count(),
            std::max(als_block_rows(width_), stripes_of(side, train, width_))};
  }

  int bias(Side side) const { return options_.rank + (side == Side::rows ? 0 : 1); }
  /// Without the ghosts.
  Matrix<Scalar> own(Side side) const {
    return Matrix<Scalar>(records_[side].data(), shares_[side].own().size(), width_);
  }

  HostMatrix<Scalar> even_share(Side side) const {
    const Matrix<Scalar> ids(records_[side].data(), shares_[side].own_ids().size(), width_);
    const HostMatrix<Scalar> copy =
        duplicate<Kokkos::HostSpace>(context_.space(), "talus::mf::records", ids);
    return comm::take_rows(comm_, copy, comm_.share(shares_[side].ids()));
  }

  double total(const Vector<double>& values, Side side) const {
    return ordered_sum(comm_, copy_to_host(context_.space(), values), shares_[side].records());
  }

  void take_entries(data::RatingsData& train, const HeldOut& held_out, Scaling scaling) {
    const auto prepare = [&](std::span<io::Entry> entries) {
      for (io::Entry& entry : entries)
        entry.value = (entry.value - scaling.mean) / scaling.scale;
      return objective_.implicit ? confidence_.weigh(entries, has_counts_) : entries.size();
    };
    io::EntryList transposed;
    comm_.agree([&] {
      train.entries.keep_if([&](io::Entry& entry) {
        entry = {train.rows.index_of_slot[entry.row], train.columns.index_of_slot[entry.column],
                 entry.value};
        transposed.push_back({entry.column, entry.row, entry.value});
        return true;
      });
    });
    for (const Side side : both_sides) {
      io::EntryList& list = side == Side::rows ? train.entries : transposed;
      const BlockShare& other = shares_[other_than(side)];
      if (stripes_of(other_than(side), train, width_) > 0)
        striped_ = std::make_unique<StripedEntries<Scalar>>(context_, std::move(list),
                                                            shares_[side], other, prepare);
      else
        entries_[side] = std::make_unique<SideEntries<Scalar>>(
            context_, std::move(list), shares_[side], other, width_, prepare);
    }
    repeats_ = comm_.sum(entries_.rows ? entries_.rows->repeats() : striped_->repeats());
    for (data::RatingsData* set : held_out) {
      use_indices_of(train, *set);
      if (!objective_.implicit)
        held_out_.push_back(std::make_unique<SideEntries<Scalar>>(
            context_, std::move(set->entries), shares_.rows, shares_.columns, width_, prepare));
    }
  }

  /// Ids that training lacks go to the spare records.
  void use_indices_of(const data::RatingsData& train, data::RatingsData& set) {
    const auto rows = train.rows.ids.translate(comm_, set.rows.ids, set.rows.index_of_slot);
    const auto columns =
        train.columns.ids.translate(comm_, set.columns.ids, set.columns.index_of_slot);
    std::int64_t unseen = 0;
    set.entries.keep_if([&](io::Entry& entry) {
      unseen += rows[entry.row] == io::no_index || columns[entry.column] == io::no_index ? 1 : 0;
      entry.row = std::min(rows[entry.row], static_cast<io::Index>(shares_.rows.ids()));
      entry.column = std::min(columns[entry.column], static_cast<io::Index>(shares_.columns.ids()));
      return true;
    });
    unseen_test_entries_ += comm_.sum(unseen);
  }

  /// Columns are solved first, so only rows with entries need a random start.
  void initialize(Side side, const std::vector<std::int64_t>& cell_counts) {
    const Range indices = shares_[side].own();
    const HostMatrix<Scalar> records("talus::mf::records", indices.size(), width_);
    const double spread = std::sqrt(12.0 / options_.rank);
    for (std::int64_t i = 0; i < indices.size(); ++i) {
      Random random = Random(options_.seed, Purpose::row_factors).at(indices.begin + i);
      if (side == Side::rows && options_.start == Start::random && cell_counts[i] > 0)
        std::generate_n(&records(i, 0), options_.rank,
                        [&] { return spread * (random.uniform() - 0.5); });
      if (objective_.standardizes)
        records(i, bias(other_than(side))) = 1;
    }
    copy_and_wait(context_.space(), own(side), records);
  }

  std::vector<double> gram(Side side) const {
    return gram_of(context_, *kernels_, own(side), shares_[side].records());
  }

  /// Of implicit feedback. `lambda` is in units of the largest singular value that chance would
  /// give the weighted entries, so that one value suits data of any size and density.
  double penalty_per_weight(Side side) const {
    const auto per_id = [&](Side of) {
      return static_cast<double>(cells_) / static_cast<double>(used_[of]);
    };
    constexpr double least = 8; // in a very sparse matrix, the few long rows set that value
    const double chance =
        (1 + options_.confidence) *
        std::max(least, std::sqrt(per_id(Side::rows)) + std::sqrt(per_id(Side::columns)));
    const double mean_weight =
        static_cast<double>(used_[other_than(side)]) + options_.confidence * per_id(side);
    return options_.lambda * chance / mean_weight;
  }

  /// Those of `RowProblem`, given the eigenvalues of the other side's Gram matrix, if any.
  Vector<const Scalar> coefficients(Side side, const std::vector<double>& eigenvalues) const {
    std::vector<Scalar> all(std::size_t{Problem::coefficient_count} * width_);
    const auto set = [&](int which, int f, double value) {
      all[which * width_ + f] = static_cast<Scalar>(value);
    };
    const auto others = static_cast<double>(used_[other_than(side)]);
    const double per_weight =
        objective_.implicit ? penalty_per_weight(side) : options_.lambda * objective_.per_entry;
    for (int f = 0; f < options_.rank; ++f) {
      const double eigenvalue = eigenvalues.empty() ? 0 : eigenvalues[f];
      set(Problem::gram, f, objective_.implicit ? eigenvalue : 0);
      set(Problem::penalty, f,
          objective_.implicit ? per_weight * others : options_.lambda * objective_.factor_prior);
      set(Problem::penalty_per_weight, f, per_weight);
      // An axis that the other side hardly uses must not seem free to move along.
      set(Problem::curvature, f,
          eigenvalues.empty() ? 0 : (eigenvalue + 1e-6 * eigenvalues[0] + 1e-12) / others);
    }
    if (objective_.standardizes) {
      set(Problem::penalty, bias(side), options_.lambda * objective_.bias_prior);
      set(Problem::curvature, bias(side), 1);
    }
    return copy_to_device(context_.space(), "talus::mf::coefficients", all);
  }

  /// Without `entries`, it takes the striped ones. Returns the seconds spent on messages.
  double pass(Side side, const SideEntries<Scalar>* entries, const std::vector<double>& eigenvalues,
              int steps) {
    const Vector<const Scalar> values = coefficients(side, eigenvalues);
    const bool is_test = entries != entries_[side].get(); // whose weights are not the penalty's
    const Vector<double> unused = allocate<Vector<double>>(context_.space(), "talus::mf::penalties",
                                                           is_test ? losses_[side].size() : 0);
    Problem problem{{},     records_[side].data(), records_[other_than(side)].data(),
                    width_, values.data(),         objective_.implicit,
                    steps,  losses_[side].data(),  (is_test ? unused : penalties_[side]).data()};
    if (entries == nullptr || traits_of(context_).teams)
      problem.largest_other = largest_element(context_, own(other_than(side)));
    if (entries == nullptr)
      return striped_->solve(*kernels_, problem);
    problem.entries = entries->rows();
    return entries->for_each_batch(records_[other_than(side)],
                                   [&](Range rows) { kernels_->solve(problem, rows); });
  }

  /// Turning both sides alike changes no prediction. In the eigenbasis of the fixed side's Gram
  /// matrix, a product with that costs `rank` operations and not its square, and its diagonal
  /// preconditions well.
  double solve(Side side) {
    const ProfilingRegion region("talus::mf::solve_side");
    constexpr int steps = 2; // from the last epoch's solution, more do not improve the lists
    const auto basis = eigenbasis_of<Scalar>(gram(other_than(side)), width_, options_.rank);
    const Vector<const Scalar> rotation =
        copy_to_device(context_.space(), "talus::mf::rotation", basis.vectors);
    for (const Side turned : both_sides)
      kernels_->rotate(own(turned), rotation.data());
    return pass(side, entries_[side].get(), basis.values, steps);
  }

  Context context_;
  const Communicator& comm_;
  Options options_;
  Objective objective_;
  int width_;
  PerSide<BlockShare> shares_;
  bool has_counts_;
  Confidence confidence_;
  std::unique_ptr<AlsKernels<Scalar>> kernels_;
  PerSide<std::unique_ptr<SideEntries<Scalar>>> entries_; ///< null for a side that is striped
  std::unique_ptr<StripedEntries<Scalar>> striped_;
  std::vector<std::unique_ptr<SideEntries<Scalar>>> held_out_; ///< by rows
  PerSide<Matrix<Scalar>> records_; ///< this rank's, and then room for ghosts
  // For each of this rank's records, from the latest pass.
  PerSide<Vector<double>> losses_;
  PerSide<Vector<double>> penalties_;
  PerSide<std::int64_t> used_{}; ///< the ids that have entries
  std::int64_t cells_ = 0;
  std::int64_t repeats_ = 0;
  std::int64_t unseen_test_entries_ = 0;
};

} // namespace

std::unique_ptr<Solver> make_als(const Context& context, data::RatingsData& train,
                                 const HeldOut& held_out, Scaling scaling, const Options& options) {
  return make_solver<Als>(context, train, held_out, scaling, options);
}

} // namespace talus::mf
