#include "core/kokkos/allocate.hpp"
#include "data/samples/readers.hpp"
#include "data/schema/encoding_tensors.hpp"

namespace talus {

using namespace data;
using namespace io;

namespace {

constexpr FileFormat samples_format{"samples", 2};

template <class View>
View read_rows(const TensorFile& file, const std::string& name,
               const std::vector<std::int64_t>& shape, Range rows) {
  if (file.info(name).shape != shape || rows.begin < 0 || rows.size() < 0 || rows.end > shape[0])
    file.fail_as_damaged("its tensors do not fit together");
  View view;
  if constexpr (std::is_same_v<View, HostMatrix<double>>)
    view = allocate<View>("talus::data::features", rows.size(), shape[1]);
  else
    view = allocate<View>("talus::data::" + name, rows.size());
  file.read(name, shape, rows.begin * static_cast<std::int64_t>(row_width(view)),
            std::span(view.data(), view.size()));
  return view;
}

SparseRows read_sparse_rows(const TensorFile& file, std::int64_t rows, std::int64_t columns,
                            Range own) {
  const auto offsets =
      read_rows<HostVector<std::int64_t>>(file, "offsets", {rows + 1}, {own.begin, own.end + 1});
  const std::int64_t total = file.info("values").elements();
  if (!std::all_of(offsets.data(), offsets.data() + offsets.size(),
                   [&](std::int64_t at) { return at >= 0 && at <= total; }))
    file.fail_as_damaged("its tensors do not fit together");
  const Range entries{offsets(0), offsets(own.size())};
  for (std::int64_t& offset : std::span(offsets.data(), offsets.size()))
    offset -= entries.begin;
  return {columns, offsets, read_rows<HostVector<std::int32_t>>(file, "indices", {total}, entries),
          read_rows<HostVector<double>>(file, "values", {total}, entries)};
}

} // namespace

SampleTable data::read_binary_samples(const Communicator& comm, const std::string& path) {
  if (tensor_format_of(comm, path) == "ratings")
    throw Error(path + ": this file holds ratings; for samples, convert with `.kind = samples`");
  const TensorFile file(comm, path, samples_format);
  Metadata metadata = file.metadata();
  SampleTable data({}, path);
  data.open_ended = metadata["open_ended"] == "1";
  data.format = "binary";
  data.layout = "written by talus convert";
  comm.agree([&] {
    const std::int64_t columns = to_integer(metadata["columns"]).value_or(-1);
    const bool dense = metadata["storage"] == "dense";
    const std::int64_t rows =
        dense ? file.info("features").elements() / std::max<std::int64_t>(1, columns)
              : file.info("offsets").elements() - 1;
    if (rows < 0 || columns < 0 || columns > most_features)
      file.fail_as_damaged("its size is out of range");
    const Range own = comm.share(rows);
    if (dense)
      data.features = read_rows<HostMatrix<double>>(file, "features", {rows, columns}, own);
    else
      data.features = read_sparse_rows(file, rows, columns, own);
    if (file.info("labels").elements() > 0) {
      data.labels = allocate<HostMatrix<double>>("talus::data::labels", own.size(), 1);
      file.read("labels", {rows}, own.begin, std::span(data.labels.data(), data.labels.size()));
    }
    data.label_names = read_names(file, "class");
    data.encoding = with_classes(read_encoding(file, columns), data.label_names);
  });
  require_consistent(comm, data);
  return data;
}

void data::require_writable(const Communicator& comm, const Dataset& data) {
  require_consistent(comm, data);
  if (data.weights)
    throw Error(
        data.source +
        ": the rows have weights, which the file would lose; read them without `.weight_column`");
}

void data::write_binary(const Communicator& comm, const Destination& destination,
                        const Dataset& data) {
  const auto spread = [&]<class T>(const char* name, const T* values, std::size_t count) {
    const auto own = static_cast<std::int64_t>(count);
    return tensor_part<T>(name, {comm.sum(own)}, comm.sum_before(own), {values, count});
  };
  const HostVector<double> labels = data.labels.value_or(HostVector<double>());
  std::vector parts{spread("labels", labels.data(), labels.size())};
  const std::int64_t rows = comm.sum(data.rows());
  std::vector<std::int64_t> offsets(comm.is_root() ? 1 : 0);
  if (const auto* sparse = std::get_if<SparseRows>(&data.features)) {
    const TensorPart values = spread("values", sparse->values.data(), sparse->values.size());
    for (std::int64_t i = 0; i < data.rows(); ++i)
      offsets.push_back(values.first + sparse->offsets(i + 1));
    parts.insert(parts.end(),
                 {values, spread("indices", sparse->indices.data(), sparse->indices.size()),
                  spread("offsets", offsets.data(), offsets.size())});
  } else {
    const auto& dense = std::get<HostMatrix<double>>(data.features);
    parts.push_back(spread("features", dense.data(), dense.size()));
    parts.back().info.shape = {rows, data.columns()};
  }
  Metadata metadata{{"storage", data.features.index() == 0 ? "dense" : "sparse"},
                    {"columns", std::to_string(data.columns())},
                    {"open_ended", data.open_ended ? "1" : "0"}};
  const IdTensors classes(comm, data.label_names, "class");
  const EncodingTensors encoding(comm, data.encoding ? *data.encoding : Encoding{data.columns()});
  classes.add_to(parts, metadata);
  encoding.add_to(parts, metadata);
  write_tensor_file(comm, destination, samples_format, parts, metadata);
}

} // namespace talus
