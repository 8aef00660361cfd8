#pragma once

#include "core/kokkos/allocate.hpp"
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

/// Launches `body(begin, end)` over `count` items: `host_length` at a time on a CPU, where the
/// body's loop then vectorises, and one at a time on a GPU.
template <class Body>
void for_each_span(const std::string& label, const ExecutionSpace& space, std::int64_t count,
                   std::int64_t host_length, const Body& body) {
  KOKKOS_EXPECTS(count >= 0 && host_length > 0);
  using Policy = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>;
  const std::int64_t length = host_backend ? host_length : 1;
  Policy policy(space, 0, divide_up(count, length));
  if constexpr (host_backend)
    policy.set_chunk_size(1);
  Kokkos::parallel_for(label, policy, SpanOfWork<Body>{body, count, length});
}

} // namespace talus
