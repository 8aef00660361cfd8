#pragma once

#include <talus/core/views.hpp>
#include <talus/io/text_options.hpp>
#include <talus/runtime/context.hpp>

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace talus {

/// How the columns of a file became features. Opaque.
struct Encoding;
/// What reading has found out about the rows, such as where values were missing. Opaque.
struct Origin;

/// Row i has the entries from `offsets(i)` up to `offsets(i + 1)`, in any order.
struct SparseRows {
  std::int64_t columns = 0;
  HostVector<std::int64_t> offsets;
  HostVector<std::int32_t> indices;
  HostVector<double> values;
};

/// One rank's rows of features in double precision, with a label each. The whole set is the ranks'
/// rows in rank order. All ranks have the same kind of features, and as many columns.
struct Dataset {
  std::variant<HostMatrix<double>, SparseRows> features;
  std::optional<HostVector<double>> labels = std::nullopt;
  /// If the labels are words: those of all ranks, sorted. `labels` then holds indices into them.
  std::vector<std::string> label_names = {};
  /// Whether features beyond the last column are zeros, as in a LIBSVM file.
  bool open_ended = false;
  std::string source = "the samples"; ///< for messages
  std::shared_ptr<const Encoding> encoding = {};
  /// What reading has passed over, for the user to see.
  std::vector<std::string> notes = {};
  std::string format = "views"; ///< or that of a file, as in "libsvm"
  std::string layout = {};      ///< how the file was understood, in words
  std::shared_ptr<const Origin> origin = {};
  /// How much each row counts in training: 2 as much as two rows, and 0 not at all.
  std::optional<HostVector<double>> weights = std::nullopt;

  std::int64_t rows() const;
  std::int64_t columns() const;
};

/// The choices of columns and features are for tables: delimited text and Parquet. By default, a
/// column holds numbers, booleans, times or categories, as its values show.
struct DatasetOptions {
  /// A header name, or a number from 1. By default as in `SampleOptions`.
  std::string label_column = {};
  /// Columns to pass over, given likewise.
  std::vector<std::string> dropped_columns = {};
  /// Whether every column holds categories, so that each value is a feature of its own.
  bool one_hot = false;
  /// The columns that must not hold categories, even under `one_hot`.
  std::vector<std::string> numeric_columns = {};
  /// 2 also makes a feature of each pair of values from two columns of categories.
  int interactions = 1;
  TextOptions text = {};
  /// That of the training set or of a model, to get the same features. It overrides the choices of
  /// features above, and labels may then be absent.
  std::shared_ptr<const Encoding> encoding = {};
  /// A file of labels, in any format. The samples then hold only features.
  std::string labels_path = {};
  Missing missing = Missing::fill;
  /// Whether a row whose label is missing is skipped. If one is kept, all labels are left out. By
  /// default only without an `encoding`, so that every row of a later file gets a prediction.
  std::optional<bool> skip_unlabelled = std::nullopt;
  /// Further files with the same columns, whose rows follow those of the first.
  std::vector<std::string> more_paths = {};
  /// Keeps the text of a table's fields, so that `write_dataset` can write them as they were.
  bool keep_fields = false;
  /// The column of `Dataset::weights`, given as the label's is. It is no feature.
  std::string weight_column = {};
  /// Whether whole numbers that look like row numbers or ids stay features. Those among
  /// `numeric_columns` always do.
  bool keep_ids = false;
};

/// Reads delimited text; Parquet; LIBSVM; IDX or .npy; Matrix Market; SciPy's .npz; what
/// `write_dataset` wrote; or the training part of a folder of partitions. The format is told from
/// the contents. IDX bytes are scaled to [0, 1].
Dataset read_dataset(const Context& context, const std::string& path,
                     const DatasetOptions& options = {});

/// Nothing unless `path` is a folder of partitions that has a test part.
std::optional<Dataset> read_test_part(const Context& context, const std::string& path);

/// Writes a safetensors file that `read_dataset` and `read_samples` load without parsing, or text
/// if the name ends in .csv or .tsv. It refuses a set with weights, which it would lose.
void write_dataset(const Context& context, const std::string& path, const Dataset& data);

/// Writes `parts` partitions: .dat files if the features are dense, and .npz if sparse. The two
/// labels become -1 and 1. The folder must be new or empty, and appears whole or not at all.
void write_partitions(const Context& context, const std::string& folder, int parts,
                      const Dataset& train, const std::optional<Dataset>& test = std::nullopt);

} // namespace talus
