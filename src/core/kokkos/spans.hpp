#pragma once

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/util/instruction_set.hpp"
#include "core/util/range.hpp"

#include <string>

namespace talus {

template <class Body>
struct SpanOfWork {
  Body body;
  std::int64_t count;
  std::int64_t length;

  KOKKOS_FUNCTION void operator()(std::int64_t span) const {
    const std::int64_t begin = span * length;
    body(begin, begin + length < count ? begin + length : count);
  }
};

template <class Body>
struct HostSpanOfWork {
  SpanOfWork<Body> work;

  void operator()(std::int64_t span) const {
    with_widest_registers([&](auto) { work(span); });
  }
};

/// How a CPU divides a launch.
struct HostGrain {
  std::int64_t span_length = 1; ///< items for each call, over which the body's loop can vectorise
  std::int64_t item_cost = 1;   ///< roughly, in elements that are read and written
};

/// Launches `body(begin, end)` over `count` items: a span at a time on a CPU, and one at a time on
/// a GPU. On a CPU, work that is too small for the threads is done by the caller.
template <class Body>
void for_each_span(const std::string& label, const ExecutionSpace& space, std::int64_t count,
                   HostGrain grain, const Body& body) {
  KOKKOS_EXPECTS(count >= 0 && grain.span_length > 0);
  const std::int64_t length = host_launches ? grain.span_length : 1;
  const std::int64_t spans = divide_up(count, length);
  const std::conditional_t<host_launches, HostSpanOfWork<Body>, SpanOfWork<Body>> work{
      SpanOfWork<Body>{body, count, length}};
  Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>> policy(space, 0, spans);
  if constexpr (host_launches) {
    if (spans <= 1 || !worth_threads(count * grain.item_cost)) {
      for (std::int64_t span = 0; span < spans; ++span)
        work(span);
      return;
    }
    policy.set_chunk_size(1);
  }
  Kokkos::parallel_for(label, policy, work);
}

} // namespace talus
