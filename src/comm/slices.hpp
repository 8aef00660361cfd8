#pragma once

#include "comm/communicator.hpp"

#include <talus/core/error.hpp>
#include <talus/core/views.hpp>

namespace talus::detail {

/// Throws unless the ranks' slices, in rank order, make up one whole matrix. Collective.
inline void require_consecutive(const Communicator& comm, const MatrixSlice& slice) {
  const auto own_rows = static_cast<std::int64_t>(slice.values.extent(0));
  comm.require_same("the width of a matrix", std::to_string(slice.values.extent(1)));
  const std::int64_t first_row = comm.sum_before(own_rows);
  const std::int64_t total_rows = comm.sum(own_rows);
  comm.agree([&] {
    if (slice.first_row != first_row || slice.total_rows != total_rows)
      throw Error("the slices of a matrix must hold each of its rows once, in rank order");
  });
}

} // namespace talus::detail
