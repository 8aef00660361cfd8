#pragma once

#include "data/samples/sample_table.hpp"
#include "data/schema/encoding.hpp"
#include "io/tensors/checksum.hpp"

#include <talus/logreg/model.hpp>

namespace talus::logreg {

/// What a model knows apart from its parameters.
struct Schema {
  std::vector<std::string> classes;
  std::shared_ptr<const Encoding> encoding;

  std::int64_t columns() const { return encoding->width; }
  /// How many scores a row has. Each takes a block of a point: weights, and then an intercept.
  int blocks() const { return classes.size() == 2 ? 1 : static_cast<int>(classes.size()); }
  std::int64_t point_length() const { return blocks() * (columns() + 1); }

  /// `data` with coded labels, if it has any, and without weights. Throws unless it has the
  /// features and only classes of the training set. Collective.
  Dataset admit(const Communicator& comm, const Dataset& data) const;
};

struct Model::Data {
  /// `point` has the blocks of `schema`.
  Data(Context context, Schema schema, std::span<const double> point, io::Metadata metadata);

  /// With zeros for the features from its own up to `columns`.
  std::vector<double> point(std::int64_t columns) const;

  Context context;
  Schema schema;
  HostVector<double> weights;
  HostVector<double> intercepts;
  io::Metadata metadata; ///< how it was trained
};
using ModelData = Model::Data;

/// The number of the likeliest class of each of this rank's rows. Collective.
std::vector<int> likeliest_classes(const ModelData& model, const Dataset& data);

/// Throws an Error about `source` unless all are finite. On this rank alone.
void require_finite_scores(const HostVector<const double>& scores, const std::string& source);
[[noreturn]] void fail_on_scores(const std::string& source);

} // namespace talus::logreg
