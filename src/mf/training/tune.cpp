#include <talus/mf/tune.hpp>

#include "core/util/random.hpp"
#include "core/util/require.hpp"
#include "data/ratings/ratings_data.hpp"
#include "io/text/numbers.hpp"
#include "mf/training/defaults.hpp"

#include <talus/mf/recommend.hpp>

#include <fmt/format.h>

namespace talus::mf {
namespace {

struct Fold {
  Ratings train;
  Ratings test;
};

Fold make_fold(const Context& context, const Ratings& ratings, const Search& search, int fold) {
  if (search.folds == 1) {
    Ratings train = ratings.copy(context);
    Ratings test = hold_out(context, train, search.split);
    return {std::move(train), std::move(test)};
  }
  const data::RatingsData& all = data_of(ratings);
  std::array<io::EntryList, 2> parts;
  const Random random(search.split.seed, Purpose::test_split);
  all.entries.for_each([&](const io::Entry& entry) {
    parts[std::cmp_equal(random.at(all.pair_of(entry)).below(search.folds), fold) ? 1 : 0]
        .push_back(entry);
  });
  const auto ratings_of = [&](int part) {
    auto data = std::make_unique<data::RatingsData>(
        data::with_entries(communicator_of(context), all, std::move(parts[part])));
    data->is_held_out = true;
    if (data->statistics.count == 0)
      throw OptionError(
          fmt::format("{}: there are too few entries for {} folds", all.source, search.folds));
    return Ratings(std::move(data));
  };
  return {ratings_of(0), ratings_of(1)};
}

/// Lower is better.
double loss_of(const Metrics& metrics) {
  return metrics.test_ndcg ? -*metrics.test_ndcg : metrics.test_rmse.value_or(HUGE_VAL);
}

/// Random options around the `best` so far, within a factor that falls from 4 to 1.5 as the search
/// goes on.
Options candidate_near(Options best, const Search& search, int trial) {
  Random random = Random(best.seed, Purpose::search_candidates).at(trial);
  const double reach = 4 * std::pow(1.5 / 4, static_cast<double>(trial) / search.trials);
  const auto vary = [&](double value) { // two digits are enough, and can be typed
    return io::to_number(fmt::format("{:.2g}", value * std::pow(reach, 2 * random.uniform() - 1)))
        .value_or(value);
  };
  constexpr int largest_rank_tried = 256;
  const std::uint32_t turn = random.below(4);
  if (search.varies_rank && turn == 0 && best.rank > 1)
    best.rank /= 2;
  if (search.varies_rank && turn == 1 && 2 * best.rank <= largest_rank_tried)
    best.rank *= 2;
  if (search.varies_lambda)
    best.lambda = vary(best.lambda);
  if (search.varies_step && best.algorithm != Algorithm::als)
    best.step = vary(best.step);
  if (search.varies_confidence && best.method == Method::als)
    best.confidence = vary(best.confidence);
  return best;
}

class Tuner {
public:
  Tuner(const Context& context, const Ratings& ratings, const Search& search, int top)
      : context_(context), ratings_(ratings), search_(search), top_(top),
        first_(make_fold(context, ratings, search, 0)) {}

  Trial run(const Options& options, bool may_diverge) {
    Trial trial{options};
    Trainer trainer = trainer_for(first_, options);
    trial.options.confidence = trainer.options().confidence;
    try {
      if (!survives(trainer, trial))
        return trial;
      for (int number = 1; number < search_.folds; ++number) {
        const Fold fold = make_fold(context_, ratings_, search_, number);
        Trainer other = trainer_for(fold, trial.options);
        add_to_mean(trial.metrics, measure(other, fold, options.epochs), number);
      }
    } catch (const Error&) {
      if (!may_diverge)
        throw;
      return {trial.options};
    }
    return trial;
  }

private:
  Trainer trainer_for(const Fold& fold, Options options) const {
    options.history = false; // `measure` has the entries
    if (top_ == 0)
      options.neighbors = 0;
    return {context_, fold.train.copy(context_), options, fold.test.copy(context_)};
  }

  Metrics measure(Trainer& trainer, const Fold& fold, int epochs) const {
    while (trainer.epoch() < epochs)
      trainer.step();
    Metrics metrics = trainer.evaluate();
    if (top_ > 0)
      metrics.test_ndcg = measure_ranking(trainer.model(), top_, fold.test, &fold.train).ndcg;
    if (std::isnan(loss_of(metrics)))
      throw Error(
          "there is no NDCG to go by, since no user has a held-out item that they have not seen");
    return metrics;
  }

  /// A candidate is dropped if it is behind most earlier ones after a third of its epochs, or after
  /// two thirds.
  bool survives(Trainer& trainer, Trial& trial) {
    constexpr std::size_t fewest_rivals = 3;
    for (std::size_t stage = 0; stage < losses_.size(); ++stage) {
      trial.epochs = static_cast<int>(
          divide_up(trial.options.epochs * static_cast<std::int64_t>(stage + 1), 3));
      trial.metrics = measure(trainer, first_, trial.epochs);
      std::vector<double>& rivals = losses_[stage];
      const auto ahead =
          std::ranges::count_if(rivals, [&](double loss) { return loss < loss_of(trial.metrics); });
      const bool is_behind = rivals.size() >= fewest_rivals && 2 * ahead > std::ssize(rivals);
      rivals.push_back(loss_of(trial.metrics));
      if (is_behind && trial.epochs < trial.options.epochs)
        return false;
    }
    return true;
  }

  static void add_to_mean(Metrics& mean, const Metrics& next, int earlier) {
    mean.train_loss += (next.train_loss - mean.train_loss) / (earlier + 1);
    for (const auto member :
         {&Metrics::train_rmse, &Metrics::test_loss, &Metrics::test_rmse, &Metrics::test_ndcg})
      if (const std::optional<double> before = mean.*member)
        mean.*member = *before + ((next.*member).value_or(*before) - *before) / (earlier + 1);
  }

  const Context& context_;
  const Ratings& ratings_;
  const Search& search_;
  int top_;
  Fold first_;
  std::array<std::vector<double>, 3> losses_; ///< of all candidates so far, at each stage
};

} // namespace

Trial tune(const Context& context, const Ratings& ratings, const Options& given,
           const Search& search, const std::function<void(const Trial&)>& on_trial) {
  std::vector<std::string> notes;
  Options options = choose_preset(given, ratings.summary(), notes);
  check(context, options);
  options = choose_for_lists(communicator_of(context), data_of(ratings), options, false, notes);
  context.agree([&] {
    require_positive("trials", search.trials);
    require_positive("folds", search.folds);
    require_positive("epochs", options.epochs);
    require_not_negative("top", search.top);
    if (search.folds > 1 && search.split.rule != SplitRule::random)
      throw OptionError("`.folds` are random, and cannot be split by time");
    if (!options.checkpoint.path.empty() || options.patience > 0 || options.ndcg_top > 0)
      throw OptionError("a search takes neither `.checkpoint` nor `.patience`");
  });
  communicator_of(context).require_same(
      "the search", fmt::format("{} {} {} {} {} {} {}", search.trials, search.folds, search.top,
                                search.varies_rank, search.varies_lambda, search.varies_step,
                                search.varies_confidence));
  Tuner tuner(context, ratings, search,
              search.top == 0 && is_implicit(options.method) ? 10 : search.top);
  Trial best;
  for (int number = 0; number < search.trials; ++number) {
    const Trial trial =
        tuner.run(number == 0 ? options : candidate_near(best.options, search, number), number > 0);
    if (number == 0 ||
        (trial.epochs == options.epochs && loss_of(trial.metrics) < loss_of(best.metrics)))
      best = trial;
    if (on_trial)
      on_trial(trial);
  }
  return best;
}

} // namespace talus::mf
