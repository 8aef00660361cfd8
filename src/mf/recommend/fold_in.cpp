#include <talus/mf/recommend.hpp>

#include "comm/deadline.hpp"
#include "comm/exchange.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "data/ratings/repeats.hpp"
#include "mf/kernels/pair_pass.hpp"
#include "mf/model/model_data.hpp"
#include "mf/objective/implicit_als.hpp"
#include "mf/objective/returns.hpp"

#include <talus/core/error.hpp>

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <fmt/format.h>

#include <numeric>

namespace talus::mf {
namespace {

/// A new user's entries, and the record of each one's item.
struct NewUser {
  std::span<const io::Entry> entries;
  const double* items;
};

/// Its lower triangle. Every rank sums all items in their order, so that the ranks do not matter.
/// Collective.
Eigen::MatrixXd gram_of_items(const ModelData& model) {
  constexpr std::int64_t tile = 1024;
  const std::vector<char> cold = joined(communicator_of(model.context), model.cold_columns.own);
  const auto warm_among = [&](Range columns) { // training has seen no others
    std::vector<io::Index> items = data::indices_in(columns);
    std::ranges::replace_if(
        items, [&](io::Index item) { return !cold.empty() && cold[item] != 0; }, io::no_index);
    return items;
  };
  Eigen::MatrixXd gram = Eigen::MatrixXd::Zero(model.rank, model.rank);
  for (std::int64_t first = 0; first < model.ids.columns.count(); first += tile) {
    const Range columns{first, std::min(first + tile, model.ids.columns.count())};
    const std::vector<double> records = fetch_records(model, Side::columns, warm_among(columns));
    gram.selfadjointView<Eigen::Lower>().rankUpdate(
        Eigen::Map<const Eigen::MatrixXd>(records.data(), model.rank + 1, columns.size())
            .topRows(model.rank));
  }
  return gram;
}

/// Fits a record: a vector, and then a bias.
class UserFitter {
public:
  /// Collective.
  UserFitter(const ModelData& model, bool has_values)
      : model_(model), has_counts_(has_counts(has_values, model.number("min_value"))),
        objective_(model.objective()), width_(model.rank + 1) {
    const auto setting = [&](const std::string& name) {
      const double value = model.number(name).value_or(-1);
      if (value < 0 || !std::isfinite(value))
        throw Error(fmt::format("the model does not say with which {} it was trained", name));
      return value;
    };
    rule_ = {setting("step"), setting("lambda"), model.is_nonnegative()};
    if (objective_.method == Method::als) {
      confidence_ = {setting("confidence"), setting("mean_count")};
      penalty_per_weight_ = setting("penalty_per_weight");
      gram_ = gram_of_items(model);
    }
    if (!objective_.pairwise)
      return;
    const std::int64_t items = model.ids.columns.count();
    sample_order_ = Permutation(items, 1);
    std::vector<io::Index> sample;
    for (std::int64_t n = 0; n < std::min(items, std::max<std::int64_t>(16, (1 << 20) / width_));
         ++n)
      sample.push_back(static_cast<io::Index>(sample_order_(n)));
    sample_records_ = fetch_records(model, Side::columns, sample);
  }

  std::vector<double> operator()(const NewUser& history) const {
    if (objective_.method == Method::als)
      return weighted_least_squares(history);
    return objective_.pairwise ? rank_pairs(history) : least_squares(history);
  }

private:
  /// A row for each entry: the item's vector, a 1 for the bias, and what they must explain. A long
  /// history gives way to the triangle of its QR factorization, which has the same squared errors.
  Eigen::MatrixXd equations(const NewUser& history) const {
    const int rank = model_.rank;
    const Eigen::Index count = std::ssize(history.entries);
    Eigen::MatrixXd rows(std::min<Eigen::Index>(count, 8 * (rank + 2)), rank + 2);
    Eigen::Index used = 0;
    for (Eigen::Index i = 0; i < count; ++i, ++used) {
      if (used == rows.rows()) {
        const Eigen::HouseholderQR<Eigen::Ref<Eigen::MatrixXd>> in_place(rows);
        rows.triangularView<Eigen::StrictlyLower>().setZero();
        used = rows.cols();
      }
      const double* item = history.items + i * width_;
      rows.row(used).head(rank) = Eigen::Map<const Eigen::RowVectorXd>(item, rank);
      rows(used, rank) = 1;
      rows(used, rank + 1) = (history.entries[i].value - model_.mean) / model_.scale - item[rank];
    }
    return rows.topRows(used);
  }

  /// By coordinate descent, which also keeps factors from going negative.
  std::vector<double> least_squares(const NewUser& history) const {
    constexpr int most_sweeps = 10'000;
    const bool biased = objective_.standardizes;
    const double factor_weight =
        objective_.per_entry * static_cast<double>(history.entries.size()) +
        objective_.factor_prior;
    const Eigen::MatrixXd inputs = equations(history);
    const Eigen::RowVectorXd squares = inputs.colwise().squaredNorm();
    Eigen::VectorXd residuals = inputs.rightCols<1>();

    std::vector<double> record(width_);
    const auto improve = [&](int f) {
      const bool bias = f == model_.rank;
      const double penalty = rule_.lambda * (bias ? objective_.bias_prior : factor_weight);
      const double curvature = squares[f] + penalty;
      const double slope = inputs.col(f).dot(residuals) - penalty * record[f];
      double move = curvature > 0 ? slope / curvature : 0;
      if (rule_.nonnegative && !bias)
        move = std::max(move, -record[f]);
      record[f] += move;
      residuals -= move * inputs.col(f);
      return move * move;
    };
    for (int sweep = 0; sweep < most_sweeps; ++sweep) {
      double moved = 0;
      for (int f = 0; f < (biased ? width_ : model_.rank); ++f)
        moved += improve(f);
      if (!(moved > 1e-18 * std::inner_product(record.begin(), record.end(), record.begin(), 0.0)))
        break;
    }
    return record;
  }

  /// The normal equations over all items, solved exactly.
  std::vector<double> weighted_least_squares(const NewUser& history) const {
    const int rank = model_.rank;
    std::vector<io::Entry> entries(history.entries.begin(), history.entries.end());
    for (io::Index place = 0; io::Entry & entry : entries)
      entry.row = place++; // of its record
    entries.resize(confidence_.weigh(entries, has_counts_));
    Eigen::MatrixXd matrix = gram_;
    Eigen::VectorXd target = Eigen::VectorXd::Zero(rank);
    double weight = model_.number("used_columns").value_or(model_.ids.columns.count());
    for (const io::Entry& entry : entries) {
      const Eigen::VectorXd item =
          Eigen::Map<const Eigen::VectorXd>(history.items + std::size_t{entry.row} * width_, rank);
      matrix.selfadjointView<Eigen::Lower>().rankUpdate(item, entry.value);
      target += (1 + entry.value) * item;
      weight += entry.value;
    }
    matrix.diagonal().array() += penalty_per_weight_ * weight;
    const Eigen::VectorXd solution = matrix.ldlt().solve(target);
    std::vector<double> record(solution.begin(), solution.end());
    record.push_back(0);
    return record;
  }

  /// The updates of training, on the user's side alone.
  std::vector<double> rank_pairs(const NewUser& history) const {
    constexpr std::size_t least_updates = 2000;
    constexpr std::size_t least_passes = 30;
    const std::size_t count = history.entries.size();
    std::vector<double> record(width_);
    std::vector<bool> liked(sample_records_.size() / width_);
    for (const io::Entry& entry : history.entries)
      if (const auto place = sample_order_.inverse(entry.column); place < liked.size())
        liked[place] = true;
    Random random(1, Purpose::negative_samples);
    double squared_errors = 0;
    for (std::size_t n = 0; count > 0 && n < std::max(least_updates, least_passes * count); ++n) {
      const double* above = history.items + n % count * width_;
      const std::size_t drawn = random.below(static_cast<io::Index>(liked.size()));
      if (liked[drawn])
        continue;
      const double* below = &sample_records_[drawn * width_];
      double margin = above[model_.rank] - below[model_.rank];
      for (int f = 0; f < model_.rank; ++f)
        margin += record[f] * (above[f] - below[f]);
      const Move<double> move = rule_.advance(squared_errors, PairRule<double>::error(margin));
      for (int f = 0; f < model_.rank; ++f)
        record[f] = rule_.apply(move, record[f], above[f] - below[f]);
    }
    return record;
  }

  const ModelData& model_;
  bool has_counts_;
  Objective objective_;
  int width_;
  PairRule<double> rule_;
  Permutation sample_order_; ///< of the items; BPR compares with the first of them
  std::vector<double> sample_records_;
  // For `Method::als`.
  Confidence confidence_;
  double penalty_per_weight_ = 0;
  Eigen::MatrixXd gram_;
};

/// Those of `ratings` whose items the model knows, in its indices for those. Collective.
EntriesByRow known_entries(const ModelData& model, const data::RatingsData& ratings) {
  const Communicator& comm = communicator_of(model.context);
  data::RatingsData known = data::copy_of(comm, ratings);
  std::vector<io::Index>& items = known.columns.index_of_slot;
  items = without_unused(model, Side::columns,
                         model.ids.columns.translate(comm, known.columns.ids, items));
  known.entries.keep_if(
      [&](const io::Entry& entry) { return items[entry.column] != io::no_index; });
  return EntriesByRow::of_own(comm, known);
}

} // namespace

Model fold_in(const Model& model, const Ratings& ratings) {
  const ProfilingRegion region("talus::mf::fold_in");
  const ModelData& old = data_of(model);
  const Communicator& comm = communicator_of(old.context);
  std::optional<Ratings> chosen;
  if (has_returns(old.objective().method, old.number("min_value"), data_of(ratings)))
    data::cancel_returns(comm, data_of(chosen.emplace(ratings.copy(old.context))));
  const data::RatingsData& given = data_of(chosen ? *chosen : ratings);
  if (given.statistics.count == 0 || (!given.has_values && !old.objective().implicit))
    throw Error(fmt::format("{}: there are no ratings with values", given.source));
  const auto history = std::make_shared<EntriesByRow>(known_entries(old, given));
  const EntriesByRow& entries = *history;
  if (comm.sum(std::ssize(entries.columns)) == 0)
    throw Error(
        fmt::format("{}: the model has none of these items; check `.columns`", given.source));
  const UserFitter fit(old, given.has_values);
  const std::size_t width = old.rank + 1;
  const Range own = comm.share(given.rows.ids.count());

  auto result = std::make_shared<ModelData>(old);
  result->ids.rows = given.rows.ids;
  std::vector<char> unused;
  for (std::int64_t user = own.begin; user < own.end; ++user)
    unused.push_back(entries.columns_in(user).empty() ? 1 : 0);
  result->unused.rows = UnusedIds::of(comm, std::move(unused));
  const bool keeps_history = result->metadata.emplace(history_key, "kept").first->second == "kept";
  result->history = keeps_history ? history : nullptr;
  result->history_fault.clear();

  const auto is_no_like = [&,
                           least = static_cast<float>(old.least_like())](const io::Entry& entry) {
    return old.objective().implicit && given.has_values && static_cast<float>(entry.value) < least;
  };
  const auto fit_all = [&]<class Scalar>(PerSide<SideParameters<Scalar>>& sides) {
    sides.rows = {HostMatrix<Scalar>("talus::mf::vectors", own.size(), old.rank),
                  HostVector<Scalar>("talus::mf::biases", own.size())};
    constexpr std::size_t usual_entries = 16;
    comm::in_rounds(comm, own.size(), usual_entries * width * sizeof(double), [&](Range users) {
      std::vector<std::vector<io::Entry>> known;
      std::vector<std::size_t> starts;
      std::vector<io::Index> items;
      for (std::int64_t user = own.begin + users.begin; user < own.begin + users.end; ++user) {
        starts.push_back(items.size());
        std::erase_if(known.emplace_back(entries.entries_in(user)), is_no_like);
        for (const io::Entry& entry : known.back())
          items.push_back(entry.column);
      }

      const std::vector<double> records = fetch_records(old, Side::columns, items);
      run_on_host("talus::mf::fold_in", static_cast<int>(users.size()), [&](int n) {
        comm::show_progress();
        const std::vector<double> record = fit({known[n], records.data() + starts[n] * width});
        std::transform(record.begin(), record.end() - 1, &sides.rows.vectors(users.begin + n, 0),
                       [](double value) { return static_cast<Scalar>(value); });
        sides.rows.biases(users.begin + n) = static_cast<Scalar>(record.back());
      });
    });
  };
  std::visit(fit_all, result->parameters);

  return Model(std::move(result));
}

} // namespace talus::mf
