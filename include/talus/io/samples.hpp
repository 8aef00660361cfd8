#pragma once

#include <talus/io/dataset.hpp>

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
  /// From a header, if there was one. A model refuses samples whose names differ from its own.
  std::vector<std::string> feature_names = {};
  /// Where delimited text had the label: a name, a number from 1, or empty for the usual place.
  std::string label_column = {};
  /// Of a LIBSVM file's features, which later files must share.
  std::optional<int> first_index = std::nullopt;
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

  std::int64_t rows() const;
  std::int64_t columns() const;
};

struct SampleOptions {
  /// A file of labels, in any format. The samples then hold only features.
  std::string labels_path = {};
  /// The label's column in a table: a header name, or a number from 1, or several with commas
  /// between. By default the one named label, target or class, or a first one named y, or else the
  /// last.
  std::string label_column = {};
  /// Columns of delimited text to pass over, given likewise.
  std::vector<std::string> dropped_columns = {};
  /// Delimited text with just this many other columns has no labels.
  int unlabelled_columns = 0;
  TextOptions text = {};
  /// `Samples::first_index` of the training set. `text` overrides it.
  std::optional<int> trained_from = std::nullopt;
  // These are as in `DatasetOptions`.
  bool one_hot = false;
  std::vector<std::string> numeric_columns = {};
  int interactions = 1;
  std::shared_ptr<const Encoding> encoding = {};
  Missing missing = Missing::fill;
  std::optional<bool> skip_unlabelled = std::nullopt;
  std::vector<std::string> more_paths = {};
  std::string weight_column = {};
  /// Whether features that are many, and nearly all zeros, become `Samples::sparse_features`.
  bool keep_sparse = false;
  bool keep_ids = false; ///< as in `DatasetOptions`
};

/// Reads whatever `read_dataset` reads, by default as dense rows in single precision. In LIBSVM, a
/// row may also have a list of labels, as in `0,3`; each label then becomes a column of 0 and 1.
Samples read_samples(const Context& context, const std::string& path,
                     const SampleOptions& options = {});

/// Nothing unless `path` is a folder of partitions that has a test part.
std::optional<Samples> read_test_samples(const Context& context, const std::string& path);

} // namespace talus
