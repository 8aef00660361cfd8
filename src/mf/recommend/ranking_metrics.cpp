#include <talus/mf/recommend.hpp>

#include "comm/exchange.hpp"
#include "data/ratings/repeats.hpp"
#include "mf/objective/returns.hpp"
#include "mf/recommend/popularity.hpp"
#include "mf/recommend/seen.hpp"
#include "mf/recommend/top_columns.hpp"

#include <fmt/format.h>

#include <cmath>

namespace talus::mf {
namespace {

using MakeLists = std::function<std::vector<std::vector<ScoredColumn>>(
    const std::vector<io::Index>& users, const ColumnLists& seen)>;

/// Precision, recall, NDCG and average precision of one list, and whether it has a hit.
std::array<double, 5> judge(const std::vector<ScoredColumn>& list,
                            const std::vector<io::Index>& relevant, int top) {
  const auto gain = [](std::size_t place) { return 1 / std::log2(static_cast<double>(place) + 2); };
  double hits = 0;
  double gained = 0;
  double precisions = 0;
  double ideal = 0;
  for (std::size_t place = 0; place < list.size(); ++place)
    if (std::ranges::binary_search(relevant, list[place].column)) {
      precisions += ++hits / static_cast<double>(place + 1);
      gained += gain(place);
    }
  const std::size_t most_hits = std::min<std::size_t>(top, relevant.size());
  for (std::size_t place = 0; place < most_hits; ++place)
    ideal += gain(place);
  return {hits / top, hits / static_cast<double>(relevant.size()), gained / ideal,
          precisions / static_cast<double>(most_hits), hits > 0 ? 1.0 : 0.0};
}

/// Calls `use` with `ratings`, or where their values are counts with what is left after returns.
template <class Use>
auto with_chosen(const ModelData& model, const Ratings& ratings, Use use) {
  const data::RatingsData& data = data_of(ratings);
  if (!has_returns(model.objective().method, model.number("min_value"), data))
    return use(ratings);
  Ratings chosen = ratings.copy(model.context);
  data::cancel_returns(communicator_of(model.context), data_of(chosen));
  return use(chosen);
}

EntriesByRow chosen_by_user(const ModelData& model, const Ratings& ratings) {
  return with_chosen(model, ratings, [&](const Ratings& chosen) { return by_user(model, chosen); });
}

/// What the model's users have seen: its history, and any `more`.
class Seen {
public:
  Seen(const ModelData& model, const Ratings* more)
      : comm_(communicator_of(model.context)),
        history_(history_to_exclude(model, more != nullptr)) {
    if (more != nullptr)
      more_ = chosen_by_user(model, *more);
  }

  /// Those that the neighbours go by, or null.
  const EntriesByRow* entries() const { return history_ == nullptr && more_ ? &*more_ : history_; }

  ColumnLists operator()(const std::vector<io::Index>& users, double least = -HUGE_VAL) const {
    ColumnLists lists =
        history_ != nullptr ? history_->columns_of(comm_, users, least) : ColumnLists(users.size());
    if (more_)
      unite(lists, more_->columns_of(comm_, users, least));
    return lists;
  }

private:
  const Communicator& comm_;
  const EntriesByRow* history_;
  std::optional<EntriesByRow> more_;
};

/// For a batch of the rows of a test set: who is measured, or `no_index`, and what each has seen.
using Audience = std::function<std::pair<std::vector<io::Index>, ColumnLists>(Range)>;

Audience known_users(const ModelData& model, const Seen& seen) {
  return [&](Range batch) {
    const auto users = without_unused(model, Side::rows, data::indices_in(batch));
    return std::pair(users, seen(users));
  };
}

RankingMetrics measure_lists(const ModelData& model, int top, const EntriesByRow& held_out,
                             const Audience& audience, const MakeLists& make_lists) {
  const Communicator& comm = communicator_of(model.context);
  const std::int64_t items = model.ids.columns.count();
  constexpr double unit = 0x1p30; // sums in fixed point do not depend on the ranks
  std::array<std::int64_t, 6> sums{};
  const Range own_items = comm.share(items);
  std::vector<bool> is_listed(own_items.size());
  in_batches(model, held_out.rows, top, [&](Range own) {
    auto [measured, seens] = audience(own);
    const ColumnLists tests = held_out.columns_of(comm, measured, model.least_like());
    std::vector<io::Index> users;
    ColumnLists relevant;
    ColumnLists excluded;
    for (std::int64_t q = 0; q < own.size(); ++q) {
      std::erase_if(seens[q], [&](io::Index column) { return column >= items; });
      std::vector<io::Index> unseen;
      std::ranges::set_difference(tests[q], seens[q], std::back_inserter(unseen));
      if (unseen.empty())
        continue;
      users.push_back(measured[q]);
      relevant.push_back(std::move(unseen));
      excluded.push_back(std::move(seens[q]));
    }
    const auto lists = make_lists(users, excluded);
    std::vector<io::Index> listed;
    for (std::size_t q = 0; q < lists.size(); ++q) {
      const auto scores = judge(lists[q], relevant[q], top);
      for (std::size_t k = 0; k < scores.size(); ++k)
        sums.at(k) += std::llround(scores.at(k) * unit);
      ++sums.back();
      std::ranges::transform(lists[q], std::back_inserter(listed), &ScoredColumn::column);
    }
    comm::deliver(
        comm, listed, [&](io::Index column) { return comm.owner(items, column); },
        [&](io::Index column) { is_listed[column - own_items.begin] = true; });
  });
  comm.sum_each(sums);
  const auto covered =
      static_cast<double>(comm.sum(std::count(is_listed.begin(), is_listed.end(), true)));
  const std::int64_t users = sums.back();
  const auto mean = [&](std::size_t k) {
    return users > 0 ? static_cast<double>(sums.at(k)) / unit / static_cast<double>(users) : NAN;
  };
  return {mean(0),
          mean(1),
          mean(2),
          users,
          mean(3),
          mean(4),
          users > 0 ? covered / static_cast<double>(items - model.unused.columns.count) : NAN};
}

MakeLists first_unseen_of(std::vector<ScoredColumn> popular, int top) {
  return [popular = std::move(popular), top](const std::vector<io::Index>&,
                                             const ColumnLists& excluded) {
    std::vector<std::vector<ScoredColumn>> lists;
    lists.reserve(excluded.size());
    for (const std::vector<io::Index>& barred : excluded)
      lists.push_back(first_not_among(popular, barred, top));
    return lists;
  };
}

RankingMetrics measure_model(const ModelData& model, int top, const EntriesByRow& held_out,
                             const Seen& seen, Order order) {
  const bool with_neighbors = uses_neighbors(model, order) && seen.entries() != nullptr;
  const ColumnSearch search(model, Likeness::prediction, model.ids.rows.count(), with_neighbors,
                            allowed_columns(model));
  return measure_lists(model, top, held_out, known_users(model, seen),
                       [&](const std::vector<io::Index>& users, const ColumnLists& excluded) {
                         std::optional<NeighborScores> neighbors;
                         if (with_neighbors)
                           neighbors = NeighborScores::of_users(model, *seen.entries(), users);
                         return search.best(top, users, excluded, neighbors);
                       });
}

RankingMetrics measure_popular(const ModelData& model, int top, const EntriesByRow& held_out,
                               const Seen& seen) {
  const Communicator& comm = communicator_of(model.context);
  const std::int64_t items = model.ids.columns.count();
  std::vector<ScoredColumn> counts;
  for (const io::Index column : data::indices_in({0, items}))
    counts.push_back({0, column});
  std::int64_t longest = 0;
  in_batches(model, model.ids.rows.count(), top, [&](Range own) {
    for (const std::vector<io::Index>& columns : seen(data::indices_in(own)))
      longest = std::max(longest, std::ssize(columns));
    for (const std::vector<io::Index>& likes : seen(data::indices_in(own), model.least_like()))
      for (const io::Index column : likes)
        if (column < items)
          counts[column].score += 1;
  });
  return measure_lists(
      model, top, held_out, known_users(model, seen),
      first_unseen_of(most_popular(comm, items, counts, top + comm.max(longest)), top));
}

RankingMetrics measure_new_users(const ModelData& model, int top, const Ratings& test) {
  const Communicator& comm = communicator_of(model.context);
  const data::Ids& users = data_of(test).rows.ids;
  const EntriesByRow held_out = with_chosen(model, test, [&](const Ratings& chosen) {
    return EntriesByRow::matched(comm, data_of(chosen), users, model.ids.columns);
  });
  const Range own = comm.share(users.count());
  const auto known = without_unused(model, Side::rows,
                                    model.ids.rows.translate(comm, users, data::indices_in(own)));
  const auto strangers = [&](Range batch) {
    return std::pair(comm::look_up(
                         comm, data::indices_in(batch),
                         [&](io::Index user) { return comm.owner(users.count(), user); },
                         [&](io::Index user) {
                           return known[user - own.begin] == io::no_index ? user : io::no_index;
                         }),
                     ColumnLists(batch.size()));
  };
  return measure_lists(model, top, held_out, strangers,
                       first_unseen_of(recorded_popular(model), top));
}

} // namespace

RankingMetrics measure_ranking(const Model& model, int top, const Ratings& test,
                               const Ratings* seen) {
  const ModelData& data = data_of(model);
  const EntriesByRow held_out = chosen_by_user(data, test);
  return measure_model(data, top, held_out, Seen(data, seen), Order::choice);
}

RankingMetrics measure_popularity(const Model& model, int top, const Ratings& test,
                                  const Ratings& seen) {
  const ModelData& data = data_of(model);
  const EntriesByRow held_out = chosen_by_user(data, test);
  return measure_popular(data, top, held_out, Seen(data, &seen));
}

namespace {

std::string ranking_text(const RankingMetrics& metrics, int top) {
  return fmt::format("precision@{0} {1:.4f}  recall@{0} {2:.4f}  NDCG@{0} {3:.4f}  MAP {4:.4f}  "
                     "hit rate {5:.4f}  coverage {6:.4f}",
                     top, metrics.precision, metrics.recall, metrics.ndcg, metrics.map,
                     metrics.hit_rate, metrics.coverage);
}

void report_lists(const ListAssessment& lists, int top, const Observer& observer) {
  const auto& [own, popular, new_users, shortfall] = lists;
  if (own.users == 0) {
    observer.report(
        "no user of the model has a test item that they have not seen, so there is no NDCG");
  } else {
    observer.report(fmt::format("this model:   {}, over the {} users with test items",
                                ranking_text(own, top), own.users));
    observer.report("most popular: " + (popular ? ranking_text(*popular, top)
                                                : "not known without a history or `.exclude`"));
  }
  if (new_users.users > 0)
    observer.report(
        fmt::format("new users:    {}, over the {} whom training lacked, who get the most "
                    "popular items",
                    ranking_text(new_users, top), new_users.users));
  if (shortfall)
    observer.warn(*shortfall);
}

} // namespace

ListAssessment assess_lists(const Model& model, int top, const Ratings& test, const Ratings* seen,
                            const Observer& observer, Order order) {
  const ModelData& data = data_of(model);
  const EntriesByRow held_out = chosen_by_user(data, test);
  const Seen known(data, seen);
  ListAssessment result{measure_model(data, top, held_out, known, order)};
  result.new_users = measure_new_users(data, top, test);
  if (known.entries() != nullptr)
    result.popular = measure_popular(data, top, held_out, known);
  if (result.popular && result.model.ndcg <= result.popular->ndcg)
    result.shortfall = fmt::format(
        "on the test entries, the model is no better than the trivial predictor: its NDCG is "
        "{:.4f}, and always the most popular items have {:.4f}{}",
        result.model.ndcg, result.popular->ndcg,
        model.is_implicit() || uses_neighbors(data, order)
            ? ""
            : "; it predicts ratings, so for lists give `.method = als`");
  report_lists(result, top, observer);
  return result;
}

} // namespace talus::mf
