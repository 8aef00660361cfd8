#pragma once

#include "comm/communicator.hpp"

#include <span>

namespace talus::app {

/// MPI at its best, which is the peer of Talus's collectives. `Communicator::sum_each` polls so
/// that it can time out, and takes several times as long.
inline void blocking_sum(const Communicator& comm, std::span<float> values) {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_FLOAT, MPI_SUM,
                comm.handle());
}

} // namespace talus::app
