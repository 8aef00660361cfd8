#pragma once

#include "mlp/kernels.hpp"
#include "mlp/model_data.hpp"

#include <talus/io/samples.hpp>

namespace talus::mlp {

/// Chooses the loss, the classes, the widths and the standardisation. Collective.
Schema make_schema(const Communicator& comm, const Samples& train, const Options& options);

/// Checks that `samples` suit `schema`, and encodes their labels, if they have any. Collective.
DeviceSamples prepare(const Context& context, const Samples& samples, const Schema& schema);

/// Throws unless the samples have labels.
void require_labels(const Samples& samples);

} // namespace talus::mlp
