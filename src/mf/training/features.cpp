#include <talus/mf/features.hpp>

#include "data/ratings/readers.hpp"
#include "data/schema/names.hpp"

namespace talus::mf {
namespace {

data::RatingsData features_in(const io::Source& source, const ReadOptions& options) {
  if (source.has_table())
    return data::read_table_features(source.table(),
                                     options.trained_on.empty() ? "" : options.trained_on[0]);
  Ratings pairs = data::ratings_in(source, {.text = options.text, .require_values = false});
  return std::move(data_of(pairs));
}

} // namespace

Ratings read_features(const Context& context, const std::string& path, const ReadOptions& options) {
  const Communicator& comm = communicator_of(context);
  std::vector paths{path};
  paths.insert(paths.end(), options.more_paths.begin(), options.more_paths.end());
  std::vector<data::RatingsData> sets;
  sets.reserve(paths.size());
  for (const std::string& one : paths)
    sets.push_back(features_in(
        io::Source(comm, one, options.text, {}, data::header_hints(options.trained_on)), options));
  return data::finish_ratings(
      comm, sets.size() == 1 ? std::move(sets[0]) : data::concatenate(comm, std::move(sets)),
      Repeats::keep);
}

Ratings features_of_frame(const Context& context, const Frame& frame, const ReadOptions& options) {
  const Communicator& comm = communicator_of(context);
  return data::finish_ratings(comm, features_in(io::Source(comm, frame), options), Repeats::keep);
}

void add_features(Ratings& ratings, Side side, Ratings features) {
  data_of(ratings).features.at(static_cast<std::size_t>(side)) =
      std::make_shared<data::RatingsData>(std::move(data_of(features)));
}

} // namespace talus::mf
