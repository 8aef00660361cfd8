#include "input.hpp"

#include <numeric>

namespace talus::python {
namespace {

/// Training never writes to its samples, though their Views are not of const.
template <class T>
HostVector<T> vector_of(nb::handle array) {
  const std::span<const T> values = span_of<T>(array);
  return HostVector<T>(const_cast<T*>(values.data()), values.size());
}

Frame frame_of(nb::handle columns, const char* source = "X") {
  Frame frame{.columns = {}, .source = source};
  for (const nb::handle column : columns) {
    Frame::Column& added = frame.columns.emplace_back();
    added.name = nb::cast<std::string>(column.attr("name"));
    if (nb::cast<bool>(column.attr("is_time")))
      added.unit = Frame::Unit::days_since_1970;
    if (const nb::object words = column.attr("words"); words.is_none())
      added.values = span_of<double>(column.attr("values"));
    else
      added.values = Frame::Text{span_of<std::int64_t>(column.attr("values")),
                                 nb::cast<std::vector<std::string>>(words),
                                 nb::cast<bool>(column.attr("is_category"))};
  }
  return frame;
}

/// A frame or arrays.
class InMemory {
public:
  explicit InMemory(nb::handle source);

  // These are collective.
  Ratings ratings(const Context& context, const ReadOptions& options) const;
  Dataset dataset(const Context& context, const SampleOptions& options) const;
  Samples samples(const Context& context, const SampleOptions& options) const;

private:
  template <class Data>
  Data with_labels(Data data) const;
  template <class T>
  HostMatrix<T> dense(std::span<const T> values) const;

  std::optional<Frame> frame_;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  std::span<const float> floats_;
  std::span<const double> doubles_; ///< dense, or the values of a sparse matrix
  bool has_doubles_ = false;        ///< even if this rank has no rows
  std::optional<SparseRows> sparse_;
  std::span<const std::int64_t> row_indices_;
  std::span<const std::int64_t> column_indices_;
  std::optional<HostMatrix<double>> labels_;
  std::vector<std::string> label_names_;
  std::optional<HostVector<double>> weights_;
};

InMemory::InMemory(nb::handle source)
    : label_names_(nb::cast<std::vector<std::string>>(source.attr("label_names"))) {
  const auto has = [&](const char* name) { return !source.attr(name).is_none(); };
  std::tie(rows_, columns_) = nb::cast<std::pair<std::int64_t, std::int64_t>>(source.attr("shape"));
  if (has("frame"))
    frame_ = frame_of(source.attr("frame"));
  if (has("floats"))
    floats_ = span_of<float>(source.attr("floats"));
  has_doubles_ = has("doubles");
  if (has_doubles_)
    doubles_ = span_of<double>(source.attr("doubles"));
  if (has("offsets"))
    sparse_ = {columns_, vector_of<std::int64_t>(source.attr("offsets")),
               vector_of<std::int32_t>(source.attr("columns")),
               vector_of<double>(source.attr("doubles"))};
  if (has("rows")) {
    row_indices_ = span_of<std::int64_t>(source.attr("rows"));
    column_indices_ = span_of<std::int64_t>(source.attr("columns"));
  }
  if (has("labels"))
    labels_ = HostMatrix<double>(vector_of<double>(source.attr("labels")).data(), rows_,
                                 nb::cast<std::size_t>(source.attr("labels").attr("shape")[1]));
  if (has("weights"))
    weights_ = vector_of<double>(source.attr("weights"));
}

template <class T>
HostMatrix<T> InMemory::dense(std::span<const T> values) const {
  return HostMatrix<T>(const_cast<T*>(values.data()), rows_, columns_);
}

// A frame has the numbers of its classes, since words might be taken for missing values.
template <class Data>
Data InMemory::with_labels(Data data) const {
  if (!label_names_.empty())
    data.label_names = label_names_;
  if (!frame_) {
    data.source = "X";
    data.weights = weights_;
  }
  return data;
}

Ratings InMemory::ratings(const Context& context, const ReadOptions& options) const {
  if (frame_)
    return ratings_of_frame(context, *frame_, options);
  return Ratings::from_indices(context, rows_, columns_, row_indices_, column_indices_, doubles_,
                               options.repeats);
}

Dataset InMemory::dataset(const Context& context, const SampleOptions& options) const {
  if (frame_)
    return with_labels(dataset_of_frame(context, *frame_, options));
  Dataset data;
  if (sparse_)
    data.features = *sparse_;
  else
    data.features = dense(doubles_);
  if (labels_)
    data.labels = HostVector<double>(labels_->data(), labels_->size());
  return with_labels(std::move(data));
}

Samples InMemory::samples(const Context& context, const SampleOptions& options) const {
  if (frame_)
    return with_labels(samples_of_frame(context, *frame_, options));
  Samples samples;
  samples.sparse_features = sparse_;
  if (!sparse_)
    samples.features = dense(floats_);
  if (!sparse_ && has_doubles_) {
    samples.exact = {std::vector<std::int64_t>(columns_), dense(doubles_)};
    std::iota(samples.exact.features.begin(), samples.exact.features.end(), 0);
  }
  samples.labels = labels_.value_or(HostMatrix<double>("talus::python::labels", rows_, 0));
  return with_labels(std::move(samples));
}

} // namespace

template <class Data>
void take_source(nb::handle source, Input<Data>& input) {
  if (source.is_none())
    return;
  input.paths = nb::cast<std::vector<std::string>>(source.attr("paths"));
  input.labels_path = nb::cast<std::string>(source.attr("labels_path"));
  if (input.paths.empty())
    input.make = [data = InMemory(source)](const Context& context,
                                           const ReadingFor<Data>& options) {
      if constexpr (std::is_same_v<Data, Ratings>)
        return data.ratings(context, options);
      else if constexpr (std::is_same_v<Data, Dataset>)
        return data.dataset(context, options);
      else
        return data.samples(context, options);
    };
}

void take_features(nb::handle source, Input<Ratings>& input) {
  if (source.is_none() || source.attr("frame").is_none()) {
    take_source(source, input);
    return;
  }
  input.make = [frame = frame_of(source.attr("frame"), "the table of features")](
                   const Context& context, const ReadOptions& options) {
    return mf::features_of_frame(context, frame, options);
  };
}

template void take_source(nb::handle, Input<Ratings>&);
template void take_source(nb::handle, Input<Dataset>&);
template void take_source(nb::handle, Input<Samples>&);

} // namespace talus::python
