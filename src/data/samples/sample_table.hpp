#pragma once

#include "data/samples/features.hpp"
#include "data/samples/origin.hpp"
#include "data/schema/encoding.hpp"

namespace talus::data {

/// One rank's rows of a table of samples. Dataset and Samples are its two public forms, in double
/// and in single precision. They convert to it and back, and share its features.
struct SampleTable {
  SampleTable(Features features = {}, std::string source = {})
      : features(std::move(features)), source(std::move(source)) {}
  SampleTable(const Dataset& data);
  SampleTable(const Samples& samples);

  // The features must have the precision of that form, or be sparse.
  operator Dataset() const;
  operator Samples() const;

  std::int64_t rows() const { return rows_of(features); }
  std::int64_t columns() const { return columns_of(features); }
  bool has_labels() const { return labels.extent(1) > 0; }

  Features features;
  HostMatrix<double> labels; ///< while a file is read, NaN where one is missing
  // The rest is as in Samples.
  std::optional<HostVector<double>> weights;
  ExactFeatures exact;
  HostMatrix<double> derivatives;
  std::vector<std::string> label_names;
  bool open_ended = false;
  std::string source;
  std::string format;
  std::string layout;
  std::vector<std::string> notes;
  std::shared_ptr<const Encoding> encoding;
  std::shared_ptr<const Origin> origin;

  /// Gives this table an origin that no other shares, to be changed.
  Origin& own_origin();
};

/// A copy of some of this rank's rows, in ascending order.
SampleTable pick_rows(SampleTable table, const std::vector<std::int64_t>& rows);

// The rest is collective.

/// The rows `wanted` of the whole set.
SampleTable take_rows(const Communicator& comm, SampleTable table, Range wanted);

/// Throws unless the Views fit together, on each rank and between the ranks.
void require_consistent(const Communicator& comm, const SampleTable& table);

/// Without the rows of weight 0. Throws if none is left.
SampleTable without_weightless_rows(const Communicator& comm, SampleTable table);

} // namespace talus::data
