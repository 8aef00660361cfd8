#include "io/text_samples.hpp"

#include "core/host_threads.hpp"
#include "io/array_file.hpp"
#include "io/label_list.hpp"
#include "io/libsvm.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cmath>

namespace talus::detail {
namespace {

double to_single(std::string_view field) {
  const double value = to_finite(field);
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

Samples read_libsvm_samples(const Communicator& comm, const TextFile& file) {
  const Dataset data = read_libsvm(comm, file, to_single);
  const auto& sparse = std::get<SparseRows>(data.features);
  const HostVector<double> labels = data.labels.value_or(HostVector<double>());
  Samples samples = zeroed_samples(comm, file.path(), data.rows(), data.columns(), 1);
  samples.open_ended = true;
  for (std::int64_t i = 0; i < data.rows(); ++i) {
    samples.labels(i, 0) = labels(i);
    for (std::int64_t k = sparse.offsets(i); k < sparse.offsets(i + 1); ++k)
      samples.features(i, sparse.indices(k)) = static_cast<float>(sparse.values(k));
  }
  return samples;
}

Samples read_table_samples(const Communicator& comm, const TextFile& file,
                           const TableLayout& layout) {
  std::vector<std::vector<float>> features(host_threads());
  std::vector<LabelList> labels(host_threads());
  std::atomic<std::int64_t> rows = 0;
  parse_in_parallel(comm, file, layout.body, [&](int thread, LineReader& reader) {
    std::vector<float> own_features;
    LabelList own_labels;
    std::int64_t own_rows = 0;
    for_each_sample(reader, layout, [&](std::span<const std::string_view> fields) {
      for (std::size_t i = 0; i < fields.size(); ++i) {
        if (std::ranges::binary_search(layout.chosen, i))
          own_labels.add(fields[i]);
        else
          own_features.push_back(static_cast<float>(to_single(fields[i])));
      }
      ++own_rows;
    });
    features[thread] = std::move(own_features);
    labels[thread] = std::move(own_labels);
    rows += own_rows;
  });
  Samples samples = zeroed_samples(comm, file.path(), rows,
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

Samples read_text_samples(const Communicator& comm, const std::string& path,
                          const SampleOptions& options, Contents contents) {
  std::unique_ptr<TextFile> file;
  std::optional<TableLayout> layout;
  comm.agree([&] {
    file = std::make_unique<TextFile>(path);
    if (contents == Contents::labels || !is_libsvm(*file))
      layout = sample_layout(*file, options, contents);
  });
  if (!layout)
    return read_libsvm_samples(comm, *file);
  Samples samples = read_table_samples(comm, *file, *layout);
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
