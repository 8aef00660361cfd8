// The public readers. Each opens a Source, lets its format read it, and checks the result.
#include "io/read.hpp"

#include "core/kokkos/profiling.hpp"
#include "core/util/require.hpp"
#include "io/features/column_notes.hpp"
#include "io/features/encoding.hpp"
#include "io/features/identifiers.hpp"
#include "io/features/label_matching.hpp"
#include "io/features/missing_values.hpp"
#include "io/features/offsets.hpp"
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
  const Format& format = source.format();
  if (!source.more_paths().empty() && !format.joins_files)
    throw Error(
        fmt::format("{}: this is {}, whose samples cannot be joined to those of other files",
                    source.path(), format.description));
  if (format.has_columns())
    return;
  if (!options.weight_column.empty())
    throw OptionError(
        fmt::format("{}: this is {}, and `.weight_column` is for delimited text and Parquet",
                    source.path(), format.description));
  // An MLP takes any array of the right width.
  if (options.encoding && options.encoding->has_categories() && !format.stores_encoding &&
      (source.is_text() || !options.single_precision))
    throw Error(fmt::format("{}: this is {}, but training had delimited text with categories",
                            source.path(), format.description));
  if (!options.encoding &&
      (chooses_columns(options) || options.interactions > 1 || !options.numeric_columns.empty()))
    throw OptionError(fmt::format("{}: this is {}, and `.dropped_columns`, `.label_column` and "
                                  "`.one_hot` are for delimited text",
                                  source.path(), format.description));
}

/// Reads a training table again if the first result shows that it needs doubles, or has ids.
Table feature_table(const Source& source, TableOptions options, const Table* labels) {
  const Communicator& comm = source.comm();
  options.keeps_digits = options.encoding && !options.encoding->offset_features.empty();
  Table table;
  const auto read = [&] {
    table = {};
    table = source.format().read_table(source, options);
    if (labels == nullptr)
      return;
    const std::int64_t count = comm.sum(table.rows());
    if (const std::int64_t labelled = comm.sum(labels->rows()); labelled != count)
      throw Error(
          fmt::format("{}: there are {} labels for the {} samples of {}; see also `.header`",
                      options.labels_path, labelled, count, source.path()));
    attach_labels(comm, table, *labels);
  };
  read();
  if (options.encoding)
    return table;
  options.keeps_digits = table.is_rounded && !offset_features(comm, table.features).empty();
  if (options.keeps_digits)
    read();
  if (!source.format().has_columns() || options.keep_ids || options.keep_fields)
    return table;
  const std::vector<std::string> ids = id_columns(comm, table, options.numeric_columns);
  if (ids.empty())
    return table;
  std::ranges::copy(ids, std::back_inserter(options.dropped_columns));
  read();
  table.origin.lacks_ids = true;
  for (const std::string& name : ids)
    table.notes.push_back(note_on_id(table.source, name));
  return table;
}

Table labelled_table(const Source& source, TableOptions options) {
  if (options.labels_path.empty())
    return feature_table(source, options, nullptr);
  options.contents = Contents::features;
  const Table labels =
      read_labels(source.comm(), options.labels_path, options.text, options.missing);
  return feature_table(source, options, &labels);
}

/// Adds what only the values can tell to the encoding of a training file.
void complete_encoding(const Communicator& comm, const TableOptions& options, Table& table) {
  Encoding encoding = *table.encoding;
  if (!table.outputs.empty())
    encoding.outputs = table.outputs;
  if (table.may_have_gaps)
    encoding.fills = measure_fills(comm, table.features, encoding);
  table.origin.has_own_fills = table.may_have_gaps;
  table.encoding = with_classes(std::move(encoding), table.label_names);
  if (table.may_have_gaps && !table.encoding->roles.empty())
    doubt_features(comm, table, options.numeric_columns);
  doubt_classes(table);
}

Table table_in(const Source& source, const TableOptions& options) {
  const ProfilingRegion region("talus::io::read_table");
  const Communicator& comm = source.comm();
  comm.agree([&] { require_fitting(source, options); });
  Table table = labelled_table(source, options);
  settle_missing_labels(comm, options, table);
  skip_weightless_rows(comm, table);
  if (options.encoding)
    match_labels(*options.encoding, table);
  else
    complete_encoding(comm, options, table);
  if (table.may_have_gaps)
    fill_gaps(comm, options.encoding ? *options.encoding : *table.encoding, table);
  table.origin.rows = table.rows();
  return table;
}

/// Whether the first layer of a network is better off with sparse rows. A GEMM is so much faster
/// for each product that it wins unless nearly all of them are zeros.
bool is_very_sparse(const Communicator& comm, const Table& table, const Encoding* trained) {
  constexpr double least_columns = 2048;
  constexpr double most_density = 0.02;
  const auto* sparse = std::get_if<SparseRows>(&table.features);
  if (sparse == nullptr)
    return false;
  const auto columns =
      static_cast<double>(std::max(table.columns(), trained != nullptr ? trained->width : 0));
  const auto entries =
      static_cast<double>(comm.sum(static_cast<std::int64_t>(sparse->values.size())));
  const auto rows = static_cast<double>(comm.sum(table.rows()));
  return columns >= least_columns && entries <= most_density * rows * columns;
}

Dataset dataset_in(const Source& source, const TableOptions& options) {
  if (!options.label_column.empty() && !options.labels_path.empty())
    throw OptionError("`.label_column` names a column of labels, but they come from another file");
  return to_dataset(source.comm(), table_in(source, options));
}

Samples samples_in(const Source& source, const SampleOptions& options) {
  // A model brings the name of its label to files of any format, and so may a script.
  const bool label_applies =
      source.format().has_columns() || (source.is_text() && options.unlabelled_columns == 0);
  TableOptions wanted{{label_applies ? options.label_column : "", options.dropped_columns,
                       options.one_hot, options.numeric_columns, options.interactions, options.text,
                       options.encoding, options.labels_path, options.missing,
                       options.skip_unlabelled}};
  wanted.single_precision = wanted.may_lack_features = true;
  wanted.unlabelled_columns = options.unlabelled_columns;
  wanted.trained_from = options.trained_from;
  wanted.takes_label_lists = options.labels_path.empty();
  wanted.weight_column = options.weight_column;
  wanted.keep_ids = options.keep_ids;
  Table table = table_in(source, wanted);
  const bool keeps_sparse =
      options.keep_sparse && is_very_sparse(source.comm(), table, options.encoding.get());
  ExactFeatures exact;
  if (!std::holds_alternative<HostMatrix<float>>(table.features)) {
    Encoding encoding = *table.encoding;
    encoding.offset_features = options.encoding ? options.encoding->offset_features
                                                : offset_features(source.comm(), table.features);
    if (!keeps_sparse) // whose values stay doubles
      source.comm().agree(
          [&] { exact = exact_features(table.features, encoding.offset_features); });
    if (!options.encoding)
      table.encoding = std::make_shared<const Encoding>(std::move(encoding));
  }
  Samples samples = to_samples(source.comm(), std::move(table), keeps_sparse);
  samples.exact = std::move(exact);
  return samples;
}

void require_no_more_paths(const std::vector<std::string>& paths) {
  if (!paths.empty())
    throw OptionError("the samples of a frame cannot be joined to those of files");
}

RatingsData entries_in(const Source& source, const ReadOptions& options) {
  const std::string& path = source.path();
  if (source.format().read_ratings == nullptr)
    throw Error(fmt::format("{}: this is {}, which holds samples and not ratings", path,
                            source.format().description));
  RatingsData data = source.format().read_ratings(source, options);
  data.source = path;
  if (options.with_times && !data.times)
    throw Error(fmt::format(
        "{}: this file has no times, which a split by time needs; give the table that has them",
        path));
  if (!options.columns.empty() && data.format != "delimited" && data.format != "parquet" &&
      data.format != "frame")
    data.notes.push_back(
        fmt::format("{}: `.columns` is for delimited text, and has no effect on this file", path));
  return data;
}

Ratings ratings_in(const Source& source, ReadOptions options) {
  const ProfilingRegion region("talus::io::read_ratings");
  const Communicator& comm = source.comm();
  if (options.with_times && options.repeats != Repeats::keep && options.repeats != Repeats::error)
    throw OptionError("a split by time needs every entry with its time, so leave out `.repeats`");
  std::vector<RatingsData> sets;
  sets.push_back(entries_in(source, options));
  if (options.trained_on.empty())
    options.trained_on = sets[0].headings;
  for (const std::string& path : options.more_paths)
    sets.push_back(entries_in(Source(comm, path, options.text), options));
  return finish_ratings(comm,
                        sets.size() == 1 ? std::move(sets[0]) : concatenate(comm, std::move(sets)),
                        options.repeats);
}

DataKind kind_of(const Source& source, const AnyOptions& options) {
  if (options.kind)
    return *options.kind;
  if (chooses_columns(options.samples) || !options.samples.labels_path.empty() ||
      !options.samples.more_paths.empty())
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
  return dataset_in(Source(communicator_of(context), path, options.text, options.more_paths),
                    {options});
}

Samples read_samples(const Context& context, const std::string& path,
                     const SampleOptions& options) {
  return samples_in(Source(communicator_of(context), path, options.text, options.more_paths),
                    options);
}

Ratings ratings_of_frame(const Context& context, const Frame& frame, const ReadOptions& options) {
  return ratings_in(Source(communicator_of(context), frame), options);
}

Dataset dataset_of_frame(const Context& context, const Frame& frame,
                         const DatasetOptions& options) {
  require_no_more_paths(options.more_paths);
  return dataset_in(Source(communicator_of(context), frame), {options});
}

Samples samples_of_frame(const Context& context, const Frame& frame, const SampleOptions& options) {
  require_no_more_paths(options.more_paths);
  return samples_in(Source(communicator_of(context), frame), options);
}

std::optional<Dataset> read_test_part(const Context& context, const std::string& path) {
  const auto table = read_test_partition(communicator_of(context), path);
  return table ? std::optional(to_dataset(communicator_of(context), *table)) : std::nullopt;
}

std::optional<Samples> read_test_samples(const Context& context, const std::string& path) {
  const auto table = read_test_partition(communicator_of(context), path);
  return table ? std::optional(to_samples(communicator_of(context), *table)) : std::nullopt;
}

ReadOptions io::ratings_options(const AnyOptions& options) {
  ReadOptions reading = options.ratings;
  reading.text = options.samples.text;
  reading.missing = options.samples.missing;
  reading.skip_unrated = reading.skip_unrated.value_or(true);
  return reading;
}

std::variant<Ratings, Dataset> io::read_source(const Source& source, const AnyOptions& options,
                                               bool describes_columns) {
  if (kind_of(source, options) == DataKind::ratings)
    return ratings_in(source, ratings_options(options));
  TableOptions wanted{options.samples};
  wanted.describes_columns = wanted.may_lack_features = describes_columns;
  // Scripts may choose columns for every file, and an array has never been refused for it.
  if (&source.format() != &array_format || !chooses_columns(wanted))
    return dataset_in(source, wanted);
  Dataset data = dataset_in(
      source,
      {{.text = wanted.text, .labels_path = wanted.labels_path, .missing = wanted.missing}});
  data.notes.push_back(source.path() +
                       ": the choice of columns is for delimited text, and has no effect");
  return data;
}

std::variant<Ratings, Dataset> read_any(const Context& context, const std::string& path,
                                        const AnyOptions& options) {
  return read_source(
      Source(communicator_of(context), path, options.samples.text, options.samples.more_paths),
      options, false);
}

} // namespace talus
