#include "io/formats/text_samples.hpp"

#include "core/kokkos/host_threads.hpp"
#include "io/features/encoding.hpp"
#include "io/features/label_list.hpp"
#include "io/formats/array_file.hpp"
#include "io/formats/libsvm.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace talus::io {
namespace {

float to_single(std::string_view field, std::optional<Decimal> decimal, std::size_t column) {
  const auto value = static_cast<float>(
      to_feature(field, decimal, column, "to leave the column out, give `.dropped_columns`"));
  if (!std::isfinite(value))
    throw LineError(fmt::format("the value {} is too large for single precision", shown(field)));
  return value;
}

Samples zeroed_samples(const Communicator& comm, const std::string& path, std::int64_t rows,
                       std::int64_t features, std::size_t labels) {
  Samples samples{.features = {}, .source = path};
  comm.agree([&] {
    require_room(path, rows, features, sizeof(float));
    samples.features = HostMatrix<float>("talus::io::features", rows, features);
    samples.labels = HostMatrix<double>("talus::io::labels", rows, labels);
  });
  return samples;
}

Samples read_table_samples(const Communicator& comm, const TextFile& file,
                           const TableLayout& layout) {
  const std::vector<std::size_t> others = layout.other_fields();
  std::vector<std::vector<float>> features(host_threads());
  std::vector<LabelList> labels(host_threads());
  std::vector<std::int64_t> rows(host_threads());
  parse_in_parallel(
      comm, file, layout.body,
      [&](int thread, LineReader& reader) {
        std::vector<float> own_features;
        LabelList own_labels;
        std::int64_t own_rows = 0;
        for_each_record(reader, layout, [&](std::span<const std::string_view> fields) {
          for (const std::size_t i : layout.chosen)
            own_labels.add(fields[i], layout.decimal);
          for (const std::size_t i : others)
            own_features.push_back(to_single(fields[i], layout.decimal, i));
          ++own_rows;
        });
        features[thread] = std::move(own_features);
        labels[thread] = std::move(own_labels);
        rows[thread] = own_rows;
      },
      layout.delimiter);
  Samples samples = zeroed_samples(comm, file.path(), std::reduce(rows.begin(), rows.end()),
                                   std::ssize(others), layout.chosen.size());
  float* next = samples.features.data();
  for (std::vector<float>& part : features) {
    next = std::ranges::copy(part, next).out;
    part = std::vector<float>();
  }
  samples.label_names =
      LabelList::join(comm, file.path(), std::move(labels), samples.labels.data());
  return samples;
}

} // namespace

Samples to_samples(const Communicator& comm, const Dataset& data) {
  Samples samples =
      zeroed_samples(comm, data.source, data.rows(), data.columns(), data.labels ? 1 : 0);
  if (data.labels)
    std::copy_n(data.labels->data(), data.rows(), samples.labels.data());
  if (const auto* sparse = std::get_if<SparseRows>(&data.features)) {
    for (std::int64_t i = 0; i < data.rows(); ++i)
      for (std::int64_t k = sparse->offsets(i); k < sparse->offsets(i + 1); ++k)
        samples.features(i, sparse->indices(k)) += static_cast<float>(sparse->values(k));
  } else {
    std::copy_n(std::get<HostMatrix<double>>(data.features).data(), samples.features.size(),
                samples.features.data());
  }
  const std::int64_t first = comm.sum_before(data.rows());
  comm.agree([&] {
    for (std::size_t at = 0; at < samples.features.size(); ++at)
      if (!std::isfinite(samples.features.data()[at]))
        throw Error(fmt::format("{}: sample {} has a value that is too large for single precision",
                                data.source,
                                first + static_cast<std::int64_t>(at) / data.columns() + 1));
  });
  samples.label_names = data.label_names;
  samples.open_ended = data.open_ended;
  samples.notes = data.notes;
  const Encoding& encoding = *data.encoding;
  samples.first_index = encoding.first_index;
  for (std::size_t column = 0; column < encoding.names.size() && !encoding.has_categories();
       ++column) {
    if (encoding.roles[column] == Encoding::label)
      samples.label_column = encoding.names[column];
    else
      samples.feature_names.push_back(lowercase(encoding.names[column]));
  }
  return samples;
}

Samples read_text_samples(const Communicator& comm, const std::string& path,
                          const SampleOptions& options, Contents contents) {
  const TextFile file(comm, path, options.text);
  std::optional<TableLayout> layout;
  comm.agree([&] {
    if (contents == Contents::labels || !is_libsvm(file))
      layout = sample_layout(file, options, contents);
  });
  if (!layout && (!options.dropped_columns.empty() ||
                  (!options.label_column.empty() && options.unlabelled_columns == 0)))
    throw OptionError(fmt::format(
        "{}: this is LIBSVM, and `.label_column` and `.dropped_columns` are for delimited text",
        path));
  if (!layout)
    return to_samples(comm, read_libsvm(comm, file, options.trained_from));
  Samples samples = read_table_samples(comm, file, *layout);
  samples.notes = layout->notes;
  const bool named = !layout->header.empty();
  for (const std::size_t field : layout->chosen)
    samples.label_column = named ? layout->header[field] : options.label_column;
  for (const std::size_t field : named ? layout->other_fields() : std::vector<std::size_t>())
    samples.feature_names.push_back(lowercase(layout->header[field]));
  return samples;
}

} // namespace talus::io
