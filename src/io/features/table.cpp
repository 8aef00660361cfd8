#include "io/features/table.hpp"

#include "comm/slices.hpp"
#include "io/features/encoding.hpp"
#include "machine/memory.hpp"

#include <fmt/format.h>

#include <cmath>

namespace talus::io {

std::int64_t rows_of(const Features& features) {
  return std::visit(
      []<class Rows>(const Rows& all) {
        if constexpr (std::is_same_v<Rows, SparseRows>)
          return static_cast<std::int64_t>(all.offsets.size()) - 1;
        else
          return static_cast<std::int64_t>(all.extent(0));
      },
      features);
}

std::int64_t columns_of(const Features& features) {
  return std::visit(
      []<class Rows>(const Rows& all) {
        if constexpr (std::is_same_v<Rows, SparseRows>)
          return all.columns;
        else
          return static_cast<std::int64_t>(all.extent(1));
      },
      features);
}

void require_room(const std::string& path, std::int64_t rows, std::int64_t columns,
                  std::size_t element_bytes) {
  const double bytes =
      static_cast<double>(rows) * static_cast<double>(columns) * static_cast<double>(element_bytes);
  machine::require_memory(
      bytes, fmt::format("{}: a rank's {} samples of {} features", path, rows, columns),
      "use more nodes");
}

template <class T>
HostMatrix<T> dense_features(const Communicator& comm, const Table& table) {
  if (const auto* same = std::get_if<HostMatrix<T>>(&table.features))
    return *same;
  const std::int64_t first = comm.sum_before(table.rows());
  HostMatrix<T> dense;
  const auto copy = [&]<class Rows>(const Rows& from) {
    if constexpr (std::is_same_v<Rows, SparseRows>) {
      for (std::size_t i = 0; i < dense.extent(0); ++i)
        for (std::int64_t k = from.offsets(i); k < from.offsets(i + 1); ++k)
          dense(i, from.indices(k)) += static_cast<T>(from.values(k));
    } else {
      std::copy_n(from.data(), dense.size(), dense.data());
    }
  };
  comm.agree([&] {
    require_room(table.source, table.rows(), table.columns(), sizeof(T));
    dense = HostMatrix<T>("talus::io::features", table.rows(), table.columns());
    std::visit(copy, table.features);
    for (std::size_t at = 0; at < dense.size(); ++at)
      if (std::isinf(dense.data()[at]))
        throw Error(fmt::format("{}: sample {} has a value that is too large for single precision",
                                table.source, first + at / dense.extent(1) + 1));
  });
  return dense;
}

template HostMatrix<double> dense_features(const Communicator&, const Table&);
template HostMatrix<float> dense_features(const Communicator&, const Table&);

void attach_labels(const Communicator& comm, Table& table, const Table& labels) {
  KOKKOS_EXPECTS(labels.labels.extent(1) > 0);
  const std::int64_t first = comm.sum_before(table.rows());
  table.labels = comm::take_rows(comm, labels.labels, {first, first + table.rows()});
  table.label_names = labels.label_names;
  table.outputs = labels.outputs;
  table.notes.insert(table.notes.end(), labels.notes.begin(), labels.notes.end());
}

Dataset to_dataset(const Communicator& comm, Table table) {
  Dataset data{.features = {},
               .label_names = table.label_names,
               .open_ended = table.open_ended,
               .source = table.source,
               .encoding = table.encoding,
               .notes = table.notes,
               .format = table.format,
               .layout = table.layout,
               .origin = std::make_shared<const Origin>(std::move(table.origin)),
               .weights = table.weights};
  if (const auto* sparse = std::get_if<SparseRows>(&table.features))
    data.features = *sparse;
  else
    data.features = dense_features<double>(comm, table);
  if (table.labels.extent(1) > 1)
    throw Error(fmt::format("{}: a sample needs one label, but there are {} columns of them; "
                            "`talus mlp` takes several with `.label_column` or `.labels_path`",
                            table.source, table.labels.extent(1)));
  if (table.labels.extent(1) == 1) {
    const auto labels = allocate<HostVector<double>>("talus::io::labels", table.labels.size());
    std::copy_n(table.labels.data(), labels.size(), labels.data());
    data.labels = labels;
  }
  return data;
}

Samples to_samples(const Communicator& comm, Table table, bool keeps_sparse) {
  const Encoding& encoding = *table.encoding;
  Samples samples{.features =
                      keeps_sparse ? HostMatrix<float>() : dense_features<float>(comm, table),
                  .labels = table.labels,
                  .label_names = table.label_names,
                  .open_ended = table.open_ended,
                  .source = table.source,
                  .label_column = table.label_column,
                  .first_index = encoding.first_index,
                  .notes = table.notes,
                  .encoding = table.encoding,
                  .format = table.format,
                  .layout = table.layout,
                  .origin = std::make_shared<const Origin>(std::move(table.origin)),
                  .weights = table.weights};
  if (keeps_sparse)
    samples.sparse_features = std::get<SparseRows>(table.features);
  for (std::size_t column = 0; column < encoding.names.size() && !encoding.has_categories();
       ++column)
    if (encoding.roles[column] != kind_label)
      samples.feature_names.push_back(lowercase(encoding.names[column]));
  return samples;
}

} // namespace talus::io
