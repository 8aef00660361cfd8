#include "io/text_samples.hpp"

#include "core/host_threads.hpp"
#include "io/array_file.hpp"
#include "io/encoding.hpp"
#include "io/label_list.hpp"
#include "io/libsvm.hpp"

#include <talus/core/error.hpp>

#include <fmt/core.h>

#include <cmath>
#include <numeric>

namespace talus::detail {
namespace {

double to_single(std::string_view field, std::optional<Decimal> decimal) {
  const double value = to_finite(field, decimal);
  if (!std::isfinite(static_cast<float>(value)))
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
          for (std::size_t i = 0; i < fields.size(); ++i) {
            if (std::ranges::binary_search(layout.chosen, i))
              own_labels.add(fields[i], layout.decimal);
            else
              own_features.push_back(static_cast<float>(to_single(fields[i], layout.decimal)));
          }
          ++own_rows;
        });
        features[thread] = std::move(own_features);
        labels[thread] = std::move(own_labels);
        rows[thread] = own_rows;
      },
      layout.delimiter);
  Samples samples = zeroed_samples(comm, file.path(), std::reduce(rows.begin(), rows.end()),
                                   static_cast<std::int64_t>(layout.fields - layout.chosen.size()),
                                   layout.chosen.size());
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
  if (!layout && !options.label_column.empty() && options.unlabelled_columns == 0)
    throw OptionError(fmt::format("{}: this is LIBSVM, and --label is for delimited text", path));
  if (!layout)
    return to_samples(comm, read_libsvm(comm, file, options.trained_from));
  Samples samples = read_table_samples(comm, file, *layout);
  samples.notes = layout->notes;
  const bool named = !layout->header.empty();
  for (std::size_t field = 0; field < layout->fields; ++field) {
    if (std::ranges::binary_search(layout->chosen, field))
      samples.label_column = named ? layout->header[field] : options.label_column;
    else if (named)
      samples.feature_names.push_back(lowercase(layout->header[field]));
  }
  return samples;
}

} // namespace talus::detail
