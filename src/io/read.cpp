// The public readers. Each opens a Source, lets its format read it, and checks the result.
#include "core/kokkos/profiling.hpp"
#include "core/util/require.hpp"
#include "io/features/encoding.hpp"
#include "io/formats/partition_folder.hpp"
#include "io/formats/source.hpp"
#include "io/ratings/repeats.hpp"

#include <talus/io/inspect.hpp>

#include <fmt/format.h>

namespace talus {
namespace {

using namespace io;

bool chooses_columns(const DatasetOptions& options) {
  return options.one_hot || !options.label_column.empty() || !options.dropped_columns.empty();
}

void require_fitting(const Source& source, const TableOptions& options) {
  require_between("interactions", options.interactions, 1, 2);
  if (!options.one_hot && (options.interactions > 1 || !options.numeric_columns.empty()))
    throw OptionError("`.interactions` and `.numeric_columns` need `.one_hot`");
  const Format& format = source.format();
  if (format.has_columns)
    return;
  if (options.encoding && options.encoding->has_categories() && !format.stores_encoding)
    throw Error(fmt::format("{}: this is {}, but training had delimited text with categories",
                            source.path(), format.description));
  if (!options.encoding && chooses_columns(options))
    throw OptionError(fmt::format("{}: this is {}, and `.dropped_columns`, `.label_column` and "
                                  "`.one_hot` are for delimited text",
                                  source.path(), format.description));
}

Table table_in(const Source& source, TableOptions options) {
  const ProfilingRegion region("talus::io::read_table");
  const Communicator& comm = source.comm();
  comm.agree([&] { require_fitting(source, options); });
  if (options.labels_path.empty())
    return source.format().read_table(source, options);

  options.contents = Contents::features;
  Table table = source.format().read_table(source, options);
  const Table labels = read_labels(comm, options.labels_path, options.text);
  const std::int64_t count = comm.sum(table.rows());
  if (const std::int64_t labelled = comm.sum(labels.rows()); labelled != count)
    throw Error(fmt::format("{}: there are {} labels for the {} samples of {}; see also `.header`",
                            options.labels_path, labelled, count, source.path()));
  attach_labels(comm, table, labels);
  return table;
}

Dataset dataset_in(const Source& source, const DatasetOptions& options) {
  if (!options.label_column.empty() && !options.labels_path.empty())
    throw OptionError("`.label_column` names a column of labels, but they come from another file");
  return to_dataset(source.comm(), table_in(source, {options}));
}

Ratings ratings_in(const Source& source, const ReadOptions& options) {
  const ProfilingRegion region("talus::io::read_ratings");
  const Communicator& comm = source.comm();
  const std::string& path = source.path();
  if (source.format().read_ratings == nullptr)
    throw Error(fmt::format("{}: this is {}, which holds samples and not ratings", path,
                            source.format().description));
  RatingsData data = source.format().read_ratings(source, options);
  data.source = path;
  if (!options.columns.empty() && data.format != "delimited")
    data.notes.push_back(
        fmt::format("{}: `.columns` is for delimited text, and has no effect on this file", path));
  return finish_ratings(comm, std::move(data), options.repeats);
}

DataKind kind_of(const Source& source, const AnyOptions& options) {
  if (options.kind)
    return *options.kind;
  if (chooses_columns(options.samples) || !options.samples.labels_path.empty())
    return DataKind::samples;
  const auto suggests_ratings = source.format().suggests_ratings;
  return !options.ratings.columns.empty() || options.ratings.repeats != Repeats::keep ||
                 (suggests_ratings != nullptr && suggests_ratings(source))
             ? DataKind::ratings
             : DataKind::samples;
}

} // namespace

Ratings read_ratings(const Context& context, const std::string& path, const ReadOptions& options) {
  return ratings_in(Source(communicator_of(context), path, options.text), options);
}

Dataset read_dataset(const Context& context, const std::string& path,
                     const DatasetOptions& options) {
  return dataset_in(Source(communicator_of(context), path, options.text), options);
}

Samples read_samples(const Context& context, const std::string& path,
                     const SampleOptions& options) {
  const Source source(communicator_of(context), path, options.text);
  // A model brings the name of its label to files of any format, and so may a script.
  const bool label_applies =
      source.format().has_columns || (source.is_text() && options.unlabelled_columns == 0);
  TableOptions wanted{{label_applies ? options.label_column : "", options.dropped_columns,
                       options.one_hot, options.numeric_columns, options.interactions, options.text,
                       source.is_text() ? options.encoding : nullptr, options.labels_path}};
  wanted.single_precision = wanted.may_lack_features = true;
  wanted.unlabelled_columns = options.unlabelled_columns;
  wanted.trained_from = options.trained_from;
  return to_samples(source.comm(), table_in(source, wanted));
}

std::optional<Dataset> read_test_part(const Context& context, const std::string& path) {
  const auto table = read_test_partition(communicator_of(context), path);
  return table ? std::optional(to_dataset(communicator_of(context), *table)) : std::nullopt;
}

std::optional<Samples> read_test_samples(const Context& context, const std::string& path) {
  const auto table = read_test_partition(communicator_of(context), path);
  return table ? std::optional(to_samples(communicator_of(context), *table)) : std::nullopt;
}

std::variant<Ratings, Dataset> read_any(const Context& context, const std::string& path,
                                        const AnyOptions& options) {
  const Source source(communicator_of(context), path, options.samples.text);
  if (kind_of(source, options) == DataKind::ratings) {
    ReadOptions reading = options.ratings;
    reading.text = options.samples.text;
    return ratings_in(source, reading);
  }
  // Scripts may choose columns for every file, and an array has never been refused for it.
  if (&source.format() != &array_format || !chooses_columns(options.samples))
    return dataset_in(source, options.samples);
  Dataset data = dataset_in(
      source, {.text = options.samples.text, .labels_path = options.samples.labels_path});
  data.notes.push_back(path + ": the choice of columns is for delimited text, and has no effect");
  return data;
}

} // namespace talus
