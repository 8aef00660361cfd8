#pragma once

#include "mlp/kernels.hpp"
#include "mlp/model_data.hpp"

#include <talus/io/samples.hpp>

namespace talus::mlp {

/// Chooses the loss, the classes, the widths and the standardisation. The classes include those of
/// a `test` set that was held out of `train`. Collective.
Schema make_schema(const Communicator& comm, const Samples& train,
                   const std::optional<Samples>& test, const Options& options);

/// What metrics need to know of the labels of all ranks.
struct LabelSummary {
  std::int64_t samples = 0;
  std::vector<double> variances = {}; ///< of each column, under the squared loss
};

/// Collective.
LabelSummary summarize_labels(const Communicator& comm, const Samples& samples,
                              const Schema& schema);

/// Checks that `samples` suit `schema`, and encodes their labels, if they have any. Collective.
DeviceSamples prepare(const Context& context, const Samples& samples, const Schema& schema);

/// Throws unless the samples have labels.
void require_labels(const Samples& samples);

} // namespace talus::mlp
