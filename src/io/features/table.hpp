#pragma once

#include "comm/communicator.hpp"

#include <talus/io/samples.hpp>

// What every format gives for samples, and what both public types are made from.
namespace talus::io {

/// What a file holds.
enum class Contents : std::uint8_t { features_and_label, features, labels };

struct TableOptions : DatasetOptions {
  Contents contents = Contents::features_and_label;
  /// Whether the features are wanted as floats. A format may then give them so, to save memory.
  bool single_precision = false;
  /// Whether delimited text may consist of the label alone.
  bool may_lack_features = false;
  int unlabelled_columns = 0;                     ///< as in SampleOptions
  std::optional<int> trained_from = std::nullopt; ///< likewise
};

/// One rank's rows. The members are those of a Dataset, but that labels may have several columns.
struct Table {
  std::variant<HostMatrix<double>, HostMatrix<float>, SparseRows> features;
  HostMatrix<double> labels = {}; ///< no columns if they are not known
  std::vector<std::string> label_names = {};
  std::string label_column = {}; ///< as in Samples
  bool open_ended = false;
  std::string source = {};
  std::string format = {};
  std::string layout = {};
  std::shared_ptr<const Encoding> encoding = {};
  std::vector<std::string> notes = {};

  std::int64_t rows() const;
  std::int64_t columns() const;
};

/// Throws unless a dense matrix of this size fits the node's memory.
void require_room(const std::string& path, std::int64_t rows, std::int64_t columns,
                  std::size_t element_bytes);

// The rest is collective.

/// The features as a dense matrix, which is the table's own if that is one already.
template <class T>
HostMatrix<T> dense_features(const Communicator& comm, const Table& table);

/// Gives `table` the first of the `labels`, a label for each of its rows.
void attach_labels(const Communicator& comm, Table& table, const Table& labels);

Dataset to_dataset(const Communicator& comm, const Table& table);
Samples to_samples(const Communicator& comm, const Table& table);

} // namespace talus::io
