#pragma once

#include "io/features/dataset_rows.hpp"
#include "io/tensors/tensor.hpp"

#include <talus/logreg/model.hpp>

namespace talus::logreg {

/// What a model knows apart from its parameters.
struct Schema {
  io::ClassNames classes;
  std::shared_ptr<const Encoding> encoding;

  /// `data` with labels of -1 and 1, if it has any. Throws unless it has the same features and
  /// classes as the training set. Collective.
  Dataset admit(const Communicator& comm, const Dataset& data) const;
};

struct Model::Data {
  Context context;
  Schema schema;
  HostVector<double> point; ///< the weights, and then the intercept
  io::Metadata metadata;    ///< how it was trained
};
using ModelData = Model::Data;

/// Throws an Error about `source` unless all are finite. On this rank alone.
void require_finite_scores(const HostVector<const double>& scores, const std::string& source);
[[noreturn]] void fail_on_scores(const std::string& source);

} // namespace talus::logreg
