#include "mf/training/defaults.hpp"

#include "data/schema/names.hpp"
#include "io/text/fields.hpp"
#include "mf/model/model_data.hpp"
#include "mf/options.hpp"
#include "train/checkpoint_file.hpp"

#include <fmt/format.h>

namespace talus::mf {
namespace {

bool has_open_preset(const Options& options) {
  return train::is_open(options.given, "preset", options.method, Options().method);
}

void take_preset(Method method, Options& options) {
  options = train::with_defaults(options, preset_of(method));
  options.given.insert("preset");
}

Options inherit(Options options, const io::Metadata& words, Scope scope) {
  const auto* method =
      std::ranges::find(method_names, words.contains("method") ? words.at("method") : "");
  if (method != method_names.end() && has_open_preset(options))
    take_preset(static_cast<Method>(method - method_names.begin()), options);
  if (method - method_names.begin() !=
      static_cast<int>(options.method)) // which is refused in due course
    return options;
  return train::inherit(options, words, scope, preset_of(options.method));
}

/// Why the entries say what users chose, and not how they liked it. Empty if they are ratings.
std::string feedback_in(const RatingsSummary& data) {
  if (!data.has_values)
    return "the entries are pairs without ratings";
  if (data.minimum == 1 && data.maximum == 1)
    return "every value is 1";
  const std::string name = data.headings.size() > 2 ? data.headings[2] : "";
  // A weight may be anything, but no scale of ratings has such a tail.
  const bool has_tail = data.minimum >= 1 && data.deviation > data.mean;
  return data::names_a_count(name) || (io::fold_case(name) == "weight" && has_tail)
             ? fmt::format("the values in {} are counts", io::shown(name))
             : "";
}

/// How many entries of all ranks pass the `test` of their value. Collective.
template <class Test>
std::int64_t count_values(const Communicator& comm, const data::RatingsData& ratings, Test test) {
  std::int64_t count = 0;
  ratings.entries.for_each([&](const io::Entry& entry) { count += test(entry.value) ? 1 : 0; });
  return comm.sum(count);
}

/// Whether the values are on a scale of liking. A model for lists needs good evidence, since it is
/// mostly given counts, which crowd at their low end whatever they are called. Collective.
bool are_stars(const Communicator& comm, const data::RatingsData& train, Method method) {
  const auto& [count, sum, mean, deviation, lowest, highest] = train.statistics;
  const std::string name = train.headings.size() > 2 ? train.headings[2] : "";
  if (!train.has_values || deviation == 0 || data::names_a_count(name) ||
      std::max(highest, -lowest) > 100)
    return false;
  if (!is_implicit(method))
    return method == Method::recommender;
  if (mean - lowest < std::min(0.3 * (highest - lowest), 1.7 * deviation) ||
      (lowest > 0 && highest <= 2))
    return false;
  const auto is_odd = [](double value) { return 2 * value != std::floor(2 * value); };
  return data::names_a_rating(name) || ((highest == 4 || highest == 5 || highest == 10) &&
                                        count_values(comm, train, is_odd) == 0);
}

/// Seven tenths of the scale, unless a stray value has stretched that.
double usual_min_value(const data::ValueStatistics& values) {
  const double lowest = std::min(0.0, values.minimum);
  const double of_scale = lowest + 7 * (values.maximum - lowest) / 10;
  const double of_mean = std::round(100 * (values.mean + values.deviation / 3)) / 100;
  return of_mean > values.mean ? std::min(of_scale, of_mean) : of_scale;
}

} // namespace

Options inherit_options(const Context& context, Options options, const Model* start) {
  if (const auto words = train::resumed_options(communicator_of(context), options.checkpoint, "mf"))
    return inherit(options, upgrade(*words), Scope::resumed);
  if (start == nullptr)
    return options;
  io::Metadata words = data_of(*start).metadata;
  words.emplace("neighbors", Option::unset); // they are fitted anew, so any model can gain them
  return inherit(options, train::without_chosen(upgrade(words)), Scope::model);
}

Options choose_for_lists(const Communicator& comm, const data::RatingsData& train, Options options,
                         bool goes_on, std::vector<std::string>& notes) {
  constexpr int usual_neighbors = 100;
  if (!options.min_value && are_stars(comm, train, options.method)) {
    const double least = options.min_value.emplace(usual_min_value(train.statistics));
    if (is_implicit(options.method))
      notes.push_back(fmt::format(
          "the values are ratings, so only the {} of {:g} or more are likes; see `.min_value`",
          count_values(comm, train, [&](double value) { return value >= least; }), least));
  }
  if (options.min_value && !train.has_values && !goes_on)
    throw OptionError(fmt::format("{}: the entries have no values for `.min_value`", train.source));
  if (options.min_value && train.has_values && *options.min_value > train.statistics.maximum &&
      (!goes_on || is_implicit(options.method)))
    throw OptionError(
        fmt::format("{}: no entry is a like, since those need the `.min_value` of {:g}, "
                    "and the highest value is {:g}",
                    train.source, *options.min_value, train.statistics.maximum));
  const bool gets_neighbors =
      options.method == Method::als || (options.method == Method::recommender && options.history);
  options.neighbors = options.neighbors.value_or(gets_neighbors ? usual_neighbors : 0);
  return options;
}

Options choose_preset(Options options, const RatingsSummary& data,
                      std::vector<std::string>& notes) {
  if (!has_open_preset(options))
    return options;
  // With these, the user has asked for a factorization of the values.
  const bool fits_values =
      options.nonnegative ||
      (options.algorithm != Algorithm::als &&
       !train::is_open(options.given, "algorithm", options.algorithm, Options().algorithm));
  if (const std::string cause = feedback_in(data); !cause.empty() && !fits_values) {
    take_preset(Method::als, options);
    notes.push_back(
        fmt::format("{}, so the model is for lists, as under `.method = als`{}", cause,
                    data.has_values ? "; `.method = ratings` predicts the values" : ""));
  }
  options.given.insert("preset");
  return options;
}

int usual_epochs(const Options& options, const RatingsSummary& data, const Model* start) {
  constexpr double updates_of_an_id = 2000;
  if (options.method != Method::bpr || options.given.contains("epochs"))
    return options.epochs;
  std::int64_t ids = data.rows + data.columns;
  std::int64_t entries = data.entries;
  if (start != nullptr && start->has_history() &&
      options.history) { // it trains on those entries too
    const ModelData& old = data_of(*start);
    ids = std::max<std::int64_t>(ids, old.ids.rows.count() + old.ids.columns.count());
    entries = std::max(entries, communicator_of(old.context).sum(std::ssize(old.history->columns)));
  }
  return static_cast<int>(
      std::clamp(updates_of_an_id * static_cast<double>(ids) / static_cast<double>(2 * entries + 1),
                 30.0, 300.0));
}

ReadOptions reading_for(const Options& options, ReadOptions reading) {
  reading.require_values = !is_implicit(options.method);
  reading.allows_feedback = has_open_preset(options) || is_implicit(options.method);
  return reading;
}

} // namespace talus::mf
