#pragma once

#include <talus/io/dataset.hpp>

#include <numeric>
#include <optional>
#include <string>
#include <vector>

namespace talus {

/// Some features as they were before they were rounded to floats.
struct ExactFeatures {
  std::vector<std::int64_t> features = {}; ///< the same on all ranks
  HostMatrix<double> values = {}; ///< a row for each sample, and a column for each of those
};

/// One rank's rows of a table of features. The table is the ranks' rows in rank order.
struct Samples {
  HostMatrix<float> features;
  /// A row for each sample; no columns if the labels are not known.
  HostMatrix<double> labels = {};
  /// If the labels are words: those of all ranks, sorted. `labels` then holds indices into them.
  std::vector<std::string> label_names = {};
  /// Whether features beyond the last column are zeros, as in a LIBSVM file.
  bool open_ended = false;
  std::string source = "the samples"; ///< for messages
  /// What reading has passed over or had to choose, for the user to see.
  std::vector<std::string> notes = {};
  /// How the columns of a file became features.
  std::shared_ptr<const Encoding> encoding = {};
  // These are as in `Dataset`.
  std::string format = "views";
  std::string layout = {};
  std::shared_ptr<const Origin> origin = {};
  std::optional<HostVector<double>> weights = std::nullopt;
  /// If set, on all ranks, these are the features, and `features` is not used.
  std::optional<SparseRows> sparse_features = std::nullopt;
  /// For features that lie far from 0 for their spread, as Unix times do, and would lose their
  /// digits. A value counts only where it rounds to the one in `features`. Reading fills this in.
  ExactFeatures exact = {};
  /// A column for each of `mlp::Options::derivative`, with NaN where one is not known.
  HostMatrix<double> derivatives = {};

  /// As `Dataset::from_views`. The labels may also be a matrix, with a column for each output.
  template <class Features, class Labels>
  static Samples from_views(const Features& features, const Labels& labels) {
    Samples samples{detail::host_copy<HostMatrix<float>>(features),
                    detail::host_copy<HostMatrix<double>>(labels)};
    if constexpr (sizeof(typename Features::value_type) > sizeof(float)) {
      samples.exact = {std::vector<std::int64_t>(features.extent(1)),
                       detail::host_copy<HostMatrix<double>>(features)};
      std::iota(samples.exact.features.begin(), samples.exact.features.end(), 0);
    }
    return samples;
  }

  std::int64_t rows() const;
  std::int64_t columns() const;
};

/// Reads whatever `read_dataset` reads, by default as dense rows in single precision. In LIBSVM, a
/// row may also have a list of labels, as in `0,3`; each label then becomes a column of 0 and 1.
Samples read_samples(const Context& context, const std::string& path,
                     const SampleOptions& options = {});

/// Nothing unless `path` is a folder of partitions that has a test part.
std::optional<Samples> read_test_samples(const Context& context, const std::string& path);

} // namespace talus
