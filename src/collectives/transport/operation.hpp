#pragma once

#include "comm/shared_window.hpp"

#include <talus/collectives/ring.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace talus::collectives {

/// One collective.
struct Operation {
  Collective kind = Collective::allreduce;
  std::byte* data = nullptr;
  std::int64_t length = 0;
  int scalar_bytes = 0;
  /// Whether only MPI and kernels may touch the data. It is then too large for a Board.
  bool on_device = false;
  /// If the data lies in a shared window: that, its number, and the offset in this rank's segment.
  const comm::SharedWindow* window = nullptr;
  std::int64_t window_number = -1;
  std::int64_t window_offset = 0;
  /// Whether the caller vouches that all ranks ask for the same.
  bool is_agreed = false;

  std::size_t bytes() const { return static_cast<std::size_t>(length) * scalar_bytes; }

  /// What all ranks must agree on.
  using Signature = std::array<std::int64_t, 4>;
  Signature signature() const {
    return {length, static_cast<int>(kind) * 16 + scalar_bytes, window_number, window_offset};
  }
};

/// The outcome of an attempt to advance.
enum class Advance : std::uint8_t { stalled, moved, finished };

} // namespace talus::collectives
