#pragma once

#include "comm/communicator.hpp"
#include "mlp/model_data.hpp"

#include <talus/io/samples.hpp>

namespace talus::mlp {

/// Whether the normal equations of these samples are small enough to be solved at once.
bool suits_least_squares(const Samples& samples);

/// The one layer that has the least squared error under `scaling`. Collective.
HostVector<float> least_squares(const Communicator& comm, const Samples& samples,
                                const Scaling& scaling);

} // namespace talus::mlp
