#include <talus/mf/recommend.hpp>

#include "comm/exchange.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "io/text/numbers.hpp"
#include "mf/kernels/pair_pass.hpp"
#include "mf/model/model_data.hpp"
#include "mf/recommend/entries_by_row.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <numeric>

namespace talus::mf {
namespace {

/// A new user's entries, and the record of each one's item.
struct History {
  std::span<const io::Entry> entries;
  const double* items;
};

/// Fits a record: a vector, and then a bias.
class UserFitter {
public:
  /// Collective.
  explicit UserFitter(const ModelData& model)
      : model_(model), objective_(model.objective()), width_(model.rank + 1) {
    const auto setting = [&](const std::string& name) {
      const auto word = model.metadata.find(name);
      const double value =
          word == model.metadata.end() ? -1 : io::to_number(word->second).value_or(-1);
      if (value < 0 || !std::isfinite(value))
        throw Error(fmt::format("the model does not say with which {} it was trained", name));
      return value;
    };
    rule_ = {setting("step"), setting("lambda"), model.metadata.contains("nonnegative")};
    if (!objective_.pairwise)
      return;
    const std::int64_t items = model.ids.columns.count();
    const Permutation order(items, 1);
    for (std::int64_t n = 0; n < std::min(items, std::max<std::int64_t>(16, (1 << 20) / width_));
         ++n)
      sample_.push_back(static_cast<io::Index>(order(n)));
    sample_records_ = fetch_records(model, Side::columns, sample_);
  }

  std::vector<double> operator()(const History& history) const {
    return objective_.pairwise ? rank_pairs(history) : least_squares(history);
  }

private:
  /// By coordinate descent, which also keeps factors from going negative.
  std::vector<double> least_squares(const History& history) const {
    constexpr int most_sweeps = 10'000;
    const bool biased = objective_.standardizes;
    const std::size_t count = history.entries.size();
    const double factor_weight =
        objective_.per_entry * static_cast<double>(count) + objective_.factor_prior;
    std::vector<double> residuals(count);
    for (std::size_t i = 0; i < count; ++i)
      residuals[i] = (history.entries[i].value - model_.mean) / model_.scale -
                     history.items[i * width_ + model_.rank];

    std::vector<double> record(width_);
    const auto improve = [&](int f) {
      const bool bias = f == model_.rank;
      const auto input = [&](std::size_t i) { return bias ? 1 : history.items[i * width_ + f]; };
      double curvature = rule_.lambda * (bias ? objective_.bias_prior : factor_weight);
      double slope = -curvature * record[f];
      for (std::size_t i = 0; i < count; ++i) {
        curvature += input(i) * input(i);
        slope += input(i) * residuals[i];
      }
      double move = curvature > 0 ? slope / curvature : 0;
      if (rule_.nonnegative && !bias)
        move = std::max(move, -record[f]);
      record[f] += move;
      for (std::size_t i = 0; i < count; ++i)
        residuals[i] -= move * input(i);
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

  /// The updates of training, on the user's side alone.
  std::vector<double> rank_pairs(const History& history) const {
    constexpr std::size_t least_updates = 2000;
    constexpr std::size_t least_passes = 30;
    const std::size_t count = history.entries.size();
    std::vector<double> record(width_);
    Random random(1, Purpose::negative_samples);
    double squared_errors = 0;
    for (std::size_t n = 0; count > 0 && n < std::max(least_updates, least_passes * count); ++n) {
      const double* above = history.items + n % count * width_;
      const std::size_t drawn = random.below(static_cast<io::Index>(sample_.size()));
      if (std::ranges::binary_search(history.entries, sample_[drawn], {}, &io::Entry::column))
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
  Objective objective_;
  int width_;
  PairRule<double> rule_;
  std::vector<io::Index> sample_; ///< of the items, for BPR to compare with
  std::vector<double> sample_records_;
};

} // namespace

Model fold_in(const Model& model, const Ratings& ratings) {
  const ProfilingRegion region("talus::mf::fold_in");
  const ModelData& old = data_of(model);
  const io::RatingsData& given = data_of(ratings);
  const Communicator& comm = communicator_of(old.context);
  if (given.statistics.count == 0 || (!given.has_values && !old.objective().pairwise))
    throw Error(fmt::format("{}: there are no ratings with values", given.source));
  const EntriesByRow entries(comm, given, given.rows.ids, old.ids.columns);
  if (entries.unknown_ids() == given.statistics.count)
    throw Error(
        fmt::format("{}: the model has none of these items; check `.columns`", given.source));
  const UserFitter fit(old);
  const std::size_t width = old.rank + 1;
  const Range own = comm.share(given.rows.ids.count());

  auto result = std::make_shared<ModelData>(old);
  result->ids.rows = given.rows.ids;

  const auto fit_all = [&]<class Scalar>(PerSide<SideParameters<Scalar>>& sides) {
    sides.rows = {HostMatrix<Scalar>("talus::mf::vectors", own.size(), old.rank),
                  HostVector<Scalar>("talus::mf::biases", own.size())};
    constexpr std::size_t usual_entries = 16;
    comm::in_rounds(comm, own.size(), usual_entries * width * sizeof(double), [&](Range users) {
      std::vector<std::span<const io::Entry>> known;
      std::vector<std::size_t> starts;
      std::vector<io::Index> items;
      for (std::int64_t user = users.begin; user < users.end; ++user) {
        starts.push_back(items.size());
        const auto all = entries.of(static_cast<io::Index>(own.begin + user));
        for (const io::Entry& entry : all)
          if (entry.column < old.ids.columns.count())
            items.push_back(entry.column);
        known.push_back(all.first(items.size() - starts.back()));
      }

      const std::vector<double> records = fetch_records(old, Side::columns, items);
      run_on_host("talus::mf::fold_in", static_cast<int>(users.size()), [&](int n) {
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
