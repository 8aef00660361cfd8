#pragma once

#include "comm/exchange.hpp"
#include "core/allocate.hpp"

#include <talus/core/error.hpp>
#include <talus/core/views.hpp>

#include <numeric>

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

/// The rows `wanted` of the matrix that the ranks' `own` rows make up, in rank order. Collective.
template <class T>
HostMatrix<T> take_rows(const Communicator& comm, const HostMatrix<T>& own, Range wanted) {
  const auto count = static_cast<std::int64_t>(own.extent(0));
  const std::int64_t first = comm.sum_before(count);
  if (comm.sum(wanted.begin == first && wanted.size() == count ? 0 : 1) == 0)
    return own;
  const std::size_t width = own.extent(1);
  const auto firsts = comm.allgather(first);
  std::vector<std::int64_t> rows(wanted.size());
  std::iota(rows.begin(), rows.end(), wanted.begin);
  HostMatrix<T> result;
  comm.agree([&] { result = allocate<HostMatrix<T>>("talus::comm::rows", rows.size(), width); });
  fetch<T>(
      comm, rows, width, [&](std::int64_t row) { return interval_of(firsts, row); },
      [&](std::int64_t row, T* out) {
        std::copy_n(own.data() + (row - first) * width, width, out);
      },
      [&](std::int64_t i, const T* row) { std::copy_n(row, width, result.data() + i * width); });
  return result;
}

} // namespace talus::detail
