#pragma once

#include <talus/core/views.hpp>
#include <talus/io/sample_options.hpp>
#include <talus/runtime/context.hpp>

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace talus {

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

  /// Copies a matrix of features and a vector of labels, which are Views in any memory, with any
  /// layout and any type of number.
  template <class Features, class Labels>
  static Dataset from_views(const Features& features, const Labels& labels) {
    return {detail::host_copy<HostMatrix<double>>(features),
            detail::host_copy<HostVector<double>>(labels)};
  }

  std::int64_t rows() const;
  std::int64_t columns() const;
};

using DatasetOptions = SampleOptions;

/// Reads delimited text; Parquet; LIBSVM; IDX or .npy; Matrix Market; SciPy's .npz; what
/// `write_dataset` wrote; or the training part of a folder of partitions. The format is told from
/// the contents. IDX bytes are scaled to [0, 1].
Dataset read_dataset(const Context& context, const std::string& path,
                     const SampleOptions& options = {});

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
