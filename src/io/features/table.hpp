#pragma once

#include "comm/communicator.hpp"
#include "io/features/origin.hpp"

#include <talus/io/samples.hpp>

// What every format gives for samples, and what both public types are made from.
namespace talus::io {

/// What a file holds.
enum class Contents : std::uint8_t { features_and_label, features, labels };

struct TableOptions : DatasetOptions {
  Contents contents = Contents::features_and_label;
  /// Whether the features are wanted as floats. A format may then give them so, to save memory.
  bool single_precision = false;
  bool keeps_digits = false; ///< whether it must not
  /// Whether the rows of a LIBSVM file may have lists of labels.
  bool takes_label_lists = false;
  /// Whether delimited text may consist of the label alone.
  bool may_lack_features = false;
  int unlabelled_columns = 0;                     ///< as in SampleOptions
  std::optional<int> trained_from = std::nullopt; ///< likewise
  /// Whether to fill in `Origin::columns`, which takes a further pass over a table.
  bool describes_columns = false;

  bool gives_floats() const { return single_precision && !keeps_digits; }
  bool skips_unlabelled() const {
    return skip_unlabelled.value_or(!encoding && unlabelled_columns == 0);
  }
};

using Features = std::variant<HostMatrix<double>, HostMatrix<float>, SparseRows>;

/// They share the Views.
inline Features features_of(const Samples& samples) {
  return samples.sparse_features ? Features(*samples.sparse_features) : Features(samples.features);
}
inline Features features_of(const Dataset& data) {
  return std::visit([](const auto& rows) { return Features(rows); }, data.features);
}

std::int64_t rows_of(const Features& features);
std::int64_t columns_of(const Features& features);

/// Calls `visit(row, feature, value)` for the stored values of some rows, which it may change.
template <class Visit>
void for_each_value(const Features& features, Range rows, Visit visit) {
  const auto visit_rows = [&]<class Rows>(const Rows& all) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      if constexpr (std::is_same_v<Rows, SparseRows>) {
        for (std::int64_t k = all.offsets(row); k < all.offsets(row + 1); ++k)
          visit(row, std::int64_t{all.indices(k)}, all.values(k));
      } else {
        const auto width = static_cast<std::int64_t>(all.extent(1));
        auto* values = all.data() + row * width;
        for (std::int64_t feature = 0; feature < width; ++feature)
          visit(row, feature, values[feature]);
      }
    }
  };
  std::visit(visit_rows, features);
}

/// One rank's rows. The members are those of a Dataset, but that labels may have several columns.
struct Table {
  Features features;
  HostMatrix<double> labels = {}; ///< no columns if they are not known; NaN where one is missing
  std::vector<std::string> label_names = {};
  std::string label_column = {}; ///< as in Samples
  bool open_ended = false;
  std::string source = {};
  std::string format = {};
  std::string layout = {};
  std::shared_ptr<const Encoding> encoding = {};
  std::vector<std::string> notes = {};
  bool may_have_gaps = false;            ///< whether a NaN among the features is a missing value
  std::vector<std::string> outputs = {}; ///< the names of the labels' columns, if they have any
  std::int64_t unlabelled = 0;           ///< the rows of this rank that were skipped for that
  Origin origin = {};
  std::optional<HostVector<double>> weights = std::nullopt;
  bool is_rounded = false; ///< whether the features are floats, and the file may have more digits

  std::int64_t rows() const { return rows_of(features); }
  std::int64_t columns() const { return columns_of(features); }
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

Dataset to_dataset(const Communicator& comm, Table table);
/// The features stay sparse only if `keeps_sparse`.
Samples to_samples(const Communicator& comm, Table table, bool keeps_sparse = false);

} // namespace talus::io
