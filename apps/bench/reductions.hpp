#pragma once

#include "mlp/step.hpp"

#include <memory>

namespace talus::app {

/// The ways of reducing that `talus bench mlp` compares.
enum class Variant : std::uint8_t {
  ring,
  naive, ///< rank 0 sums, updates, and sends to all
  mpi,   ///< MPI's allreduce, then every rank updates everything
  none,  ///< every rank updates with its own gradient
};

std::unique_ptr<mlp::Reduction> make_reduction(Variant variant, const Context& context, Ring& ring,
                                               const network::Parameters& network, bool overlap,
                                               mlp::Update update);

} // namespace talus::app
