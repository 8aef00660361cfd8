#pragma once

#include "comm/communicator.hpp"

#include <talus/io/samples.hpp>
#include <talus/mlp/options.hpp>

namespace talus::mlp {

/// Whether the labels are classes or quantities. Where numbers could be either, it adds a note.
/// Collective.
Loss usual_loss(const Communicator& comm, const Samples& samples, std::vector<std::string>& notes);

} // namespace talus::mlp
