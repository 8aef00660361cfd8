#pragma once

#include "core/kokkos/lanes.hpp"
#include "core/kokkos/spans.hpp"

namespace talus {

/// The elements of a row that one call is for: `first`, `first + step`, ...
struct WholeRow {
  static constexpr int first = 0;
  static constexpr int step = 1;
};
struct RowLane {
  int first;
  static constexpr int step = usual_lanes;
};

template <class Body>
struct WholeRows {
  Body body;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    const Body own = body; // a local copy cannot alias the arrays
    for (std::int64_t row = begin; row < end; ++row)
      own(row, WholeRow{});
  }
};

template <class Body>
struct RowLanes {
  Body body;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    for (std::int64_t at = begin; at < end; ++at)
      body(at / usual_lanes, RowLane{static_cast<int>(at % usual_lanes)});
  }
};

/// Launches `body(row, part)` so that the parts cover each row once. With `teams`, neighbouring
/// lanes take neighbouring elements; otherwise a thread takes a span of whole rows.
template <class Body>
void for_each_row(const std::string& label, const ExecutionSpace& space, bool teams,
                  std::int64_t rows, HostGrain grain, const Body& body) {
  if constexpr (host_backend)
    if (!teams)
      return for_each_span(label, space, rows, grain, WholeRows<Body>{body});
  for_each_span(label, space, rows * usual_lanes, {usual_lanes, grain.item_cost},
                RowLanes<Body>{body});
}

} // namespace talus
