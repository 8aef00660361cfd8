#pragma once

#include "comm/exchange.hpp"
#include "core/kokkos/allocate.hpp"

#include <talus/core/error.hpp>
#include <talus/core/views.hpp>

namespace talus::comm {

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

/// Uninitialised, as wide as a host vector or matrix.
template <class View>
View allocate_rows_like(const View& like, std::int64_t rows) {
  constexpr const char* label = "talus::comm::rows";
  if constexpr (std::is_same_v<View, HostVector<typename View::value_type>>)
    return allocate<View>(label, rows);
  else
    return allocate<View>(label, rows, like.extent(1));
}

/// A copy of some rows of a host vector or matrix.
template <class View>
View gather_rows(const View& from, const std::vector<std::int64_t>& rows) {
  View result = allocate_rows_like(from, std::ssize(rows));
  const std::size_t width = row_width(from);
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::copy_n(from.data() + rows[i] * width, width, result.data() + i * width);
  return result;
}

/// The rows `wanted` of the host vector or matrix that the ranks' `own` rows make up, in rank
/// order. Nothing is copied if every rank wants what it has. Collective.
template <class View>
View take_rows(const Communicator& comm, const View& own, Range wanted) {
  KOKKOS_EXPECTS(wanted.begin >= 0 && wanted.size() >= 0);
  struct Request {
    Range held, wanted;
  };
  const auto count = static_cast<std::int64_t>(own.extent(0));
  const std::int64_t first = comm.sum_before(count);
  if (comm.sum(wanted.begin == first && wanted.size() == count ? 0 : 1) == 0)
    return own;
  const Range held{first, first + count};
  const auto requests = comm.allgather(Request{held, wanted});
  View result;
  comm.agree([&] { result = allocate_rows_like(own, wanted.size()); });
  const auto overlap = [](const View& view, Range rows, Range other) {
    const std::int64_t begin = std::clamp(other.begin, rows.begin, rows.end);
    const std::int64_t end = std::clamp(other.end, begin, rows.end);
    return std::span(view.data() + (begin - rows.begin) * row_width(view),
                     (end - begin) * row_width(view));
  };
  Transfers transfers(comm);
  std::ranges::copy(overlap(own, held, wanted), overlap(result, wanted, held).begin());
  for (int distance = 1; distance < comm.size(); ++distance) {
    const int peer = (comm.rank() + distance) % comm.size();
    transfers.receive(std::as_writable_bytes(overlap(result, wanted, requests[peer].held)), peer,
                      Tag::exchange);
    transfers.send(std::as_bytes(overlap(own, held, requests[peer].wanted)), peer, Tag::exchange);
  }
  transfers.wait();
  return result;
}

} // namespace talus::comm
