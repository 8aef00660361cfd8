#pragma once

#include "arrays.hpp"
#include "settings.hpp"

namespace talus::python {

/// Samples or ratings as a `Source` of _data.py describes them: a path, a frame, or arrays. It
/// shares the memory of that object. Only its constructor needs the GIL.
class Input {
public:
  explicit Input(nb::handle source);

  // These are collective.
  Ratings ratings(const Context& context, ReadOptions options) const;
  Dataset dataset(const Context& context, SampleOptions options) const;
  Samples samples(const Context& context, SampleOptions options) const;

private:
  template <class Data>
  Data with_labels(Data data) const;
  template <class T>
  HostMatrix<T> dense(std::span<const T> values) const;

  std::vector<std::string> paths_;
  std::string labels_path_;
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

std::optional<Input> optional_input(nb::handle source);

/// Fills in how a table becomes features.
inline void read_sample_options(const Settings& settings, SampleOptions& options) {
  settings.read_text(options.text, options.missing);
  settings.read("first_index", options.text.first_index);
  settings.read("label", options.label_column);
  settings.read("drop", options.dropped_columns);
  settings.read("one_hot", options.one_hot);
  settings.read("numeric", options.numeric_columns);
  settings.read("interactions", options.interactions);
  settings.read("weights", options.weight_column);
}

/// The options for a test set, which must get the features of `train`, or of a model to go on from.
template <class Data>
SampleOptions options_for_test(const SampleOptions& training, const Data& train) {
  SampleOptions options;
  options.text = training.text;
  options.missing = training.missing;
  options.encoding = training.encoding ? training.encoding : train.encoding;
  options.skip_unlabelled = true;
  return options;
}

} // namespace talus::python
