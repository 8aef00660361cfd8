#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/require.hpp"
#include "data/samples/column_notes.hpp"
#include "data/samples/gaps.hpp"
#include "data/samples/labels.hpp"
#include "data/samples/readers.hpp"
#include "data/schema/names.hpp"
#include "io/bytes/gzip_stream.hpp"
#include "io/formats/array_format.hpp"
#include "io/formats/libsvm.hpp"

#include <fmt/format.h>

#include <map>

namespace talus {

using namespace data;
using namespace io;

namespace {

/// Of a format whose features have only numbers for names.
SampleTable numbered_samples(const Source& source, Features features, std::string format,
                             std::string layout) {
  SampleTable table(std::move(features), source.path());
  table.format = std::move(format);
  table.layout = std::move(layout);
  table.encoding = std::make_shared<const Encoding>(Encoding{table.columns()});
  return table;
}

SampleTable array_samples(const Source& source, const SampleRequest& request) {
  const bool scaled = request.contents != Contents::labels;
  Features features;
  source.comm().agree([&] {
    GzipStream stream(source.path());
    if (request.gives_floats() ||
        (request.is_for_network && read_array_header(stream).element_bytes() <= 2))
      features = read_array<float>(source.comm(), source.path(), scaled, request.missing);
    else
      features = read_array<double>(source.comm(), source.path(), scaled, request.missing);
  });
  return numbered_samples(source, features, "array", "IDX or .npy, a sample in each row");
}

/// Gives `table` a column of 0 and 1 for each label: those of `training`, or else all that occur.
void spread_label_lists(const Communicator& comm, const SparseRows& lists, const Encoding* training,
                        SampleTable& table) {
  SampleTable all({}, table.source);
  all.labels = HostMatrix<double>(lists.values.data(), lists.values.size(), 1);
  const Fields& outputs = table.own_origin().outputs =
      training != nullptr ? training->outputs : find_classes(comm, all);
  std::map<double, std::size_t> column_of;
  for (std::size_t column = 0; column < outputs.size(); ++column)
    column_of.emplace(to_number(outputs[column]).value_or(HUGE_VAL), column);
  std::int64_t unknown = 0;
  comm.agree([&] {
    constexpr std::size_t copies = 3; // that training makes: its split, its classes and its targets
    require_room(table.source, table.rows(), std::ssize(outputs), copies * sizeof(double),
                 "labels");
    table.labels = HostMatrix<double>("talus::data::labels", table.rows(), outputs.size());
    for_each_value(lists, {0, table.rows()}, [&](std::int64_t row, std::int64_t, double label) {
      if (const auto column = column_of.find(label); column != column_of.end())
        table.labels(row, column->second) = 1;
      else
        ++unknown;
    });
  });
  if (training == nullptr)
    table.notes.push_back(fmt::format(
        "{}: rows have several labels, so each of the {} labels becomes an output; if the commas "
        "are decimal signs, give `.decimal = comma`",
        table.source, outputs.size()));
  if (const std::int64_t total = comm.sum(unknown); total > 0)
    table.notes.push_back(
        fmt::format("{}: labels that training lacked are left out: {}", table.source, total));
}

SampleTable libsvm_samples(const Source& source, const SampleRequest& request) {
  const Encoding* training = request.encoding.get();
  const std::optional<int> given = request.text.first_index;
  LabelLists lists =
      training != nullptr && training->label_lists ? LabelLists::always : LabelLists::never;
  if (training == nullptr && request.is_for_network && request.labels_path.empty())
    lists = LabelLists::if_any_has_several;
  const LibsvmRows rows =
      read_libsvm(source.comm(), source.text(),
                  given || training == nullptr ? given : training->first_index, lists);
  SampleTable table =
      numbered_samples(source, rows.features, "libsvm",
                       fmt::format("LIBSVM, with indices from {}", rows.first_index));
  table.open_ended = true;
  table.encoding = std::make_shared<const Encoding>(Encoding{
      .width = table.columns(), .first_index = rows.first_index, .label_lists = rows.has_lists});
  if (rows.has_lists) {
    spread_label_lists(source.comm(), rows.labels, training, table);
  } else {
    table.labels = allocate<HostMatrix<double>>("talus::data::labels", table.rows(), 1);
    std::ranges::copy(elements_of(rows.labels.values), table.labels.data());
  }
  if (rows.first_index == 0 && !rows.has_index_0 && !given)
    table.notes.push_back(table.source +
                          ": indices are counted from 0, as in training, though none is 0; if they "
                          "start at 1, give `.first_index = 1`");
  return table;
}

/// `labels` may be null.
SampleTable read_format(const Source& source, const SampleRequest& request,
                        const SampleTable* labels) {
  const Communicator& comm = source.comm();
  if (source.has_table())
    return read_table_samples(source.table(), request, labels);
  SampleTable table;
  if (source.has_matrix()) {
    SparseMatrix matrix = source.matrix();
    const auto [format, layout] =
        std::pair(matrix.format, matrix.description + ", a sample in each row");
    SparseRows rows = rows_in(comm, source.path(), std::move(matrix));
    sum_repeats(rows);
    table = numbered_samples(source, rows, format, layout);
  } else if (source.format() == Format::libsvm) {
    table = libsvm_samples(source, request);
  } else if (source.format() == Format::array) {
    table = array_samples(source, request);
  } else {
    table = (source.format() == Format::tensors ? read_binary_samples
                                                : read_partitions)(comm, source.path());
  }
  if (labels != nullptr)
    attach_labels(comm, *labels, table);
  return table;
}

void require_fitting(const Source& source, const SampleRequest& request) {
  require_between("interactions", request.interactions, 1, 2);
  if (!request.label_column.empty() && !request.labels_path.empty())
    throw OptionError("`.label_column` names a column of labels, but they come from another file");
  const Format format = source.format();
  const std::string start = fmt::format("{}: this is {}, ", source.path(), source.description());
  if (!request.more_paths.empty() && format != Format::delimited && format != Format::parquet &&
      format != Format::libsvm)
    throw Error(start + "whose samples cannot be joined to those of other files");
  if (source.has_table())
    return;
  // A network takes any array of the right width.
  if (request.encoding && request.encoding->has_categories() && format != Format::tensors &&
      (format == Format::libsvm || !request.is_for_network))
    throw Error(start + "but training had a table with categories");
  if (!request.weight_column.empty())
    throw OptionError(start + "and `.weight_column` is for tables");
  if (!request.derivative_columns.empty())
    throw OptionError(start + "and `.derivative` is for tables");
  if (!request.label_column.empty() || !request.dropped_columns.empty() ||
      (!request.encoding &&
       (request.one_hot || request.interactions > 1 || !request.numeric_columns.empty())))
    throw OptionError(
        start +
        "and `.label_column`, `.dropped_columns` and the choices of categories are for tables");
}

/// Skips the rows whose label is NaN, or else leaves out all labels.
void settle_missing_labels(const Communicator& comm, bool skips, SampleTable& table) {
  const auto is_nan = [](double y) { return std::isnan(y); };
  if (comm.sum(std::ranges::count_if(elements_of(table.labels), is_nan)) == 0)
    return;
  std::vector<std::int64_t> labelled;
  for (std::int64_t row = 0; row < table.rows(); ++row)
    if (std::ranges::none_of(std::span(&table.labels(row, 0), table.labels.extent(1)), is_nan))
      labelled.push_back(row);
  table.notes.push_back(fmt::format("{}: {}: {}", table.source,
                                    skips ? "rows with a missing label are skipped"
                                          : "no label is used, since some are missing",
                                    comm.sum(table.rows() - std::ssize(labelled))));
  if (skips && comm.sum(std::ssize(labelled)) == 0)
    throw Error(table.source + ": the label is missing in every row");
  if (skips) {
    comm.agree([&] { table = pick_rows(std::move(table), labelled); });
  } else {
    table.labels = HostMatrix<double>("talus::data::labels", table.rows(), 0);
    table.label_names.clear();
  }
}

/// Adds what the labels tell to the encoding of a training file.
void record_labels(SampleTable& table) {
  Encoding encoding = *table.encoding;
  if (!table.origin->outputs.empty())
    encoding.outputs = table.origin->outputs;
  table.encoding = with_classes(std::move(encoding), table.label_names);
  if (const auto pair = two_spellings(table.label_names))
    table.notes.push_back(
        fmt::format("{}: the labels {} are two classes; if they are one, spell them alike",
                    table.source, *pair));
}

/// Rounds the features for a network. Its first layer is better off with sparse rows only if nearly
/// all are zeros, since a GEMM is so much faster for each product.
void round_features(const Communicator& comm, const SampleRequest& request, SampleTable& table) {
  constexpr double least_columns = 2048;
  constexpr double most_density = 0.02;
  if (std::holds_alternative<HostMatrix<float>>(table.features))
    return;
  if (!request.encoding)
    require_room_to_measure(comm, table.features, table.source);
  const auto offsets =
      request.encoding ? request.encoding->offset_features : offset_features(comm, table.features);
  if (!request.encoding && !offsets.empty()) {
    const auto encoding = std::make_shared<Encoding>(*table.encoding);
    encoding->offset_features = offsets;
    table.encoding = encoding;
  }
  if (const auto* sparse = std::get_if<SparseRows>(&table.features);
      sparse != nullptr && request.keep_sparse) {
    const auto columns = static_cast<double>(
        std::max(table.columns(), request.encoding ? request.encoding->width : 0));
    const auto entries = static_cast<double>(comm.sum(std::ssize(elements_of(sparse->values))));
    if (const auto rows = static_cast<double>(comm.sum(table.rows()));
        columns >= least_columns && entries <= most_density * rows * columns)
      return;
  }
  comm.agree([&] { table.exact = exact_features(table.features, offsets); });
  table.features = dense_features<float>(comm, table.features, table.source);
}

Source open_samples(const Context& context, const std::string& path, const SampleOptions& options) {
  return {communicator_of(context), path, options.text, options.more_paths,
          header_hints(names_in(options), options.encoding ? options.encoding->names : Fields())};
}

} // namespace

SampleTable data::read_labels(const Communicator& comm, const std::string& path,
                              const TextOptions& text, Missing missing) {
  const Source source(comm, path, text, {}, header_hints({}));
  SampleTable table =
      read_format(source, {{.text = text, .missing = missing}, Contents::labels}, nullptr);
  if (!table.has_labels() && source.format() == Format::tensors)
    throw Error(path + ": this file was converted as features; give the labels as they were");
  if (!table.has_labels()) // a bare matrix
    table.labels = dense_features<double>(comm, table.features, path);
  return table;
}

SampleTable data::samples_in(const Source& source, SampleRequest request) {
  const ProfilingRegion region("talus::data::read_samples");
  const Communicator& comm = source.comm();
  const Encoding* training = request.encoding.get();
  comm.agree([&] { require_fitting(source, request); });
  std::optional<SampleTable> labels;
  if (!request.labels_path.empty()) {
    request.contents = Contents::features;
    labels = read_labels(comm, request.labels_path, request.text, request.missing);
  }
  request.keeps_digits = training != nullptr && !training->offset_features.empty();
  SampleTable table = read_format(source, request, labels ? &*labels : nullptr);
  if (training == nullptr && std::holds_alternative<HostMatrix<float>>(table.features) &&
      !offset_features(comm, table.features).empty()) {
    request.keeps_digits = true;
    table = {};
    table = read_format(source, request, labels ? &*labels : nullptr);
  }
  const bool may_have_gaps = source.has_table() || source.format() == Format::array;
  table.own_origin().has_own_fills = may_have_gaps && training == nullptr;
  settle_missing_labels(comm, request.skips_unlabelled(), table);
  table = without_weightless_rows(comm, std::move(table));
  if (training != nullptr)
    match_labels(*training, table);
  else
    record_labels(table);
  if (table.origin->has_own_fills)
    measure_fills(comm, table);
  if (may_have_gaps)
    fill_gaps(comm, training != nullptr ? *training : *table.encoding, table);
  if (request.is_for_network)
    round_features(comm, request, table);
  return table;
}

Dataset read_dataset(const Context& context, const std::string& path,
                     const SampleOptions& options) {
  return samples_in(open_samples(context, path, options), {options});
}

Samples read_samples(const Context& context, const std::string& path,
                     const SampleOptions& options) {
  return samples_in(open_samples(context, path, options),
                    {options, Contents::features_and_label, true});
}

Dataset dataset_of_frame(const Context& context, const Frame& frame, const SampleOptions& options) {
  return samples_in(Source(communicator_of(context), frame), {options});
}

Samples samples_of_frame(const Context& context, const Frame& frame, const SampleOptions& options) {
  return samples_in(Source(communicator_of(context), frame),
                    {options, Contents::features_and_label, true});
}

std::optional<Dataset> read_test_part(const Context& context, const std::string& path) {
  const auto table = read_test_partition(communicator_of(context), path);
  return table ? std::optional<Dataset>(*table) : std::nullopt;
}

std::optional<Samples> read_test_samples(const Context& context, const std::string& path) {
  auto table = read_test_partition(communicator_of(context), path);
  if (!table)
    return std::nullopt;
  table->features = dense_features<float>(communicator_of(context), table->features, table->source);
  return *table;
}

} // namespace talus
