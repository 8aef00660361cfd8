#include "core/kokkos/profiling.hpp"
#include "data/ratings/readers.hpp"
#include "data/schema/names.hpp"

#include <fmt/format.h>

#include <cmath>

namespace talus {

using namespace data;
using namespace io;

namespace {

RatingsData entries_of(const Source& source, Missing missing) {
  SparseMatrix matrix = source.matrix();
  RatingsData data;
  data.format = matrix.format;
  data.layout = matrix.description;
  data.entries = std::move(matrix.entries);
  data.entries.for_each(
      [&](const Entry& entry) { data.unrated += std::isnan(entry.value) ? 1 : 0; });
  data.unrated = source.comm().sum(data.unrated);
  if (data.unrated > 0 && missing == Missing::error)
    throw Error(fmt::format("{}: {} values are NaN", source.path(), data.unrated));
  if (data.unrated > 0) {
    data.entries.keep_if([](const Entry& entry) { return !std::isnan(entry.value); });
    data.notes.push_back(fmt::format("{}: entries with a missing value are skipped: {}",
                                     source.path(), data.unrated));
  }
  number_axes(data, matrix.rows, matrix.columns, matrix.first_number);
  return data;
}

RatingsData entries_in(const Source& source, const ReadOptions& options) {
  const std::string& path = source.path();
  // Ids such as 3:1 look like features, so the user's word on the columns overrules the looks.
  const bool is_table =
      source.has_table() || (source.format() == Format::libsvm &&
                             !(options.columns.empty() && options.text.delimiter.empty()));
  RatingsData data;
  if (is_table)
    data = read_table_ratings(source.table(), options);
  else if (source.has_matrix())
    data = entries_of(source, options.missing);
  else if (source.format() == Format::tensors)
    data = read_binary_ratings(source.comm(), path);
  else
    throw Error(fmt::format("{}: this is {}, which holds samples and not ratings", path,
                            source.description()));
  data.source = path;
  if (options.with_times && !data.times)
    throw Error(
        path +
        ": this file has no times, which a split by time needs; give the table that has them");
  if (!options.columns.empty() && !is_table)
    data.notes.push_back(path + ": `.columns` is for tables, and has no effect on this file");
  return data;
}

Source open_ratings(const Communicator& comm, const std::string& path, const ReadOptions& options) {
  return {comm, path, options.text, {}, header_hints(options.columns, options.trained_on)};
}

} // namespace

Ratings data::ratings_in(const Source& source, ReadOptions options) {
  const ProfilingRegion region("talus::data::read_ratings");
  const Communicator& comm = source.comm();
  if (options.with_times && options.repeats != Repeats::keep && options.repeats != Repeats::error)
    throw OptionError("a split by time needs every entry with its time, so leave out `.repeats`");
  std::vector<RatingsData> sets;
  sets.push_back(entries_in(source, options));
  if (options.trained_on.empty())
    options.trained_on = sets[0].headings;
  for (const std::string& path : options.more_paths)
    sets.push_back(entries_in(open_ratings(comm, path, options), options));
  return finish_ratings(comm,
                        sets.size() == 1 ? std::move(sets[0]) : concatenate(comm, std::move(sets)),
                        options.repeats);
}

Ratings read_ratings(const Context& context, const std::string& path, const ReadOptions& options) {
  return ratings_in(open_ratings(communicator_of(context), path, options), options);
}

Ratings ratings_of_frame(const Context& context, const Frame& frame, const ReadOptions& options) {
  return ratings_in(Source(communicator_of(context), frame), options);
}

} // namespace talus
