#include "input.hpp"

#include <nanobind/stl/pair.h>

#include <numeric>

namespace talus::python {
namespace {

/// Training never writes to its samples, though their Views are not of const.
template <class T>
HostVector<T> vector_of(nb::handle array) {
  const std::span<const T> values = span_of<T>(array);
  return HostVector<T>(const_cast<T*>(values.data()), values.size());
}

Frame frame_of(nb::handle columns) {
  Frame frame{.columns = {}, .source = "X"};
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

} // namespace

Input::Input(nb::handle source)
    : paths_(nb::cast<std::vector<std::string>>(source.attr("paths"))),
      labels_path_(nb::cast<std::string>(source.attr("labels_path"))),
      label_names_(nb::cast<std::vector<std::string>>(source.attr("label_names"))) {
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
HostMatrix<T> Input::dense(std::span<const T> values) const {
  return HostMatrix<T>(const_cast<T*>(values.data()), rows_, columns_);
}

// A frame has the numbers of its classes, since words might be taken for missing values.
template <class Data>
Data Input::with_labels(Data data) const {
  if (!label_names_.empty())
    data.label_names = label_names_;
  if (!frame_) {
    data.source = "X";
    data.weights = weights_;
  }
  return data;
}

Ratings Input::ratings(const Context& context, ReadOptions options) const {
  if (frame_)
    return ratings_of_frame(context, *frame_, options);
  if (paths_.empty())
    return Ratings::from_indices(context, rows_, columns_, row_indices_, column_indices_, doubles_,
                                 options.repeats);
  options.more_paths.assign(paths_.begin() + 1, paths_.end());
  return read_ratings(context, paths_[0], options);
}

Dataset Input::dataset(const Context& context, SampleOptions options) const {
  if (frame_)
    return with_labels(dataset_of_frame(context, *frame_, options));
  if (!paths_.empty()) {
    options.more_paths.assign(paths_.begin() + 1, paths_.end());
    options.labels_path = labels_path_;
    return read_dataset(context, paths_[0], options);
  }
  Dataset data;
  if (sparse_)
    data.features = *sparse_;
  else
    data.features = dense(doubles_);
  if (labels_)
    data.labels = HostVector<double>(labels_->data(), labels_->size());
  return with_labels(std::move(data));
}

Samples Input::samples(const Context& context, SampleOptions options) const {
  options.keep_sparse = true;
  if (frame_)
    return with_labels(samples_of_frame(context, *frame_, options));
  if (!paths_.empty()) {
    options.more_paths.assign(paths_.begin() + 1, paths_.end());
    options.labels_path = labels_path_;
    return read_samples(context, paths_[0], options);
  }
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

std::optional<Input> optional_input(nb::handle source) {
  return source.is_none() ? std::nullopt : std::optional(Input(source));
}

} // namespace talus::python
