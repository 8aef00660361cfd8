#pragma once

#include "core/kokkos/allocate.hpp"

#include <talus/runtime/context.hpp>

namespace talus {

/// How data in the backend's memory reaches MPI.
enum class MessagePath : std::uint8_t {
  host,   ///< it is host memory
  staged, ///< through pinned buffers
  direct, ///< MPI takes device pointers, and only kernels may touch the data
};

/// How work is laid on the hardware. Tests choose a GPU's shape on a CPU too.
struct detail::BackendTraits {
  /// Whether vector lanes share a row, which otherwise has a thread to itself.
  bool teams = !host_launches;
  MessagePath messages = host_backend ? MessagePath::host : MessagePath::staged;
  /// A second queue, whose copies and kernels run beside those of the context's own.
  ExecutionSpace side = {};

  bool staged() const { return messages == MessagePath::staged; }
};
using detail::BackendTraits;

} // namespace talus
