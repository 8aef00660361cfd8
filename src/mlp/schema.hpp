#pragma once

#include "comm/communicator.hpp"
#include "mlp/model_data.hpp"
#include "network/graph/tangents.hpp"
#include "network/layerwise/sparse_input.hpp"

#include <talus/io/samples.hpp>

namespace talus::mlp {

/// For `options` that are complete. It scales nothing yet. The classes include those of a `test`
/// set that was held out of `train`. Collective.
Schema make_schema(const Communicator& comm, const Samples& train,
                   const std::optional<Samples>& test, const Options& options);

/// Samples where kernels can reach them. A class is its number.
struct DeviceSamples {
  Matrix<const float> features;
  Matrix<const float> targets; ///< the labels, and then any derivatives
  /// Of each sample, or of each of its labels, with a mean of 1. Empty if all count the same.
  Matrix<const float> weights = {};
  std::optional<network::SparseFeatures> sparse = std::nullopt; ///< in the place of `features`
  Matrix<const double> quantities = {};                         ///< as a RowLoss has them
  Vector<const double> floors = {};                             ///< likewise

  std::int64_t count() const { return static_cast<std::int64_t>(targets.extent(0)); }
};

/// What metrics need to know of the labels of all ranks.
struct LabelSummary {
  std::int64_t samples = 0;
  std::vector<double> variances = {}; ///< of each column in its own units, under the squared loss
};

/// Samples that are ready for a Learner, and for its metrics.
struct SampleSet {
  DeviceSamples samples;
  LabelSummary labels;
  std::string source;
};

using Derivatives = std::vector<network::Derivative>;

/// Checks that `samples` suit `schema`, and encodes their labels, if they have any. Their weights
/// count only if there is a rule for `weighting`. They must be `from_origins`. Collective.
SampleSet prepare(const Context& context, const Samples& samples, const Schema& schema,
                  std::optional<ClassWeight> weighting = std::nullopt,
                  const Derivatives& derivatives = {});
/// The same for a test set or the input of a prediction, as the user has given it.
SampleSet prepare_later(const Context& context, const Samples& samples, const Schema& schema);

/// Gives a `set` the quantities and the variances of these `labels`, which are `from_origins`.
/// Where they were too low for a logarithm, only the labels as they were `given` can tell.
/// Collective.
void measure_quantities(const Context& context, const ColumnScaling& scaling,
                        const HostMatrix<double>& labels, std::span<const float> weights,
                        SampleSet& set, const HostMatrix<double>& given = {});

/// Throws unless samples, as the user has given them, are whole and suit the `schema`. Collective.
void require_usable(const Communicator& comm, const Samples& samples, const Schema& schema);

/// Throws unless the `samples` suit the `schema`, on this rank alone.
void require_fitting(const Samples& samples, const Schema& schema);

/// Of the features. Collective.
void require_finite(const Communicator& comm, const Samples& samples);

} // namespace talus::mlp
