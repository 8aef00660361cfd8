#include "data/ratings/value_statistics.hpp"

#include "core/kokkos/host_threads.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace talus::data {

using namespace io;

namespace {

__extension__ using Int128 = __int128;

struct Bounds {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  friend Bounds operator+(Bounds a, Bounds b) {
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
  }
};

/// Adds up `term(value)` over the entries of all ranks. T's addition must be associative.
template <class T, class Term>
T total(const Communicator& comm, const EntryList& entries, Term term) {
  std::vector<T> parts(entries.pieces());
  run_on_host("talus::data::describe_values", entries.pieces(), [&](int piece) {
    T part{};
    entries.for_each_in(piece, [&](const Entry& entry) { part = part + term(entry.value); });
    parts[piece] = part;
  });
  parts = comm.allgather(std::accumulate(parts.begin(), parts.end(), T{}));
  return std::accumulate(parts.begin(), parts.end(), T{});
}

} // namespace

ValueStatistics describe_values(const Communicator& comm, const EntryList& entries) {
  const std::int64_t count = comm.sum(entries.size());
  if (count == 0)
    return {};
  const auto bounds = total<Bounds>(comm, entries, [](double x) { return Bounds{x, x}; });

  // The unit puts the largest magnitude just below 2^62. Two factors, since one could overflow.
  int exponent = 0;
  std::frexp(std::max(-bounds.low, bounds.high), &exponent);
  const int shift = 62 - exponent;
  const auto in_units = [a = std::ldexp(1.0, shift / 2),
                         b = std::ldexp(1.0, shift - shift / 2)](double x) { return x * a * b; };
  const auto fixed = [](double x) { return Int128{static_cast<std::int64_t>(x)}; };

  const auto sum = total<Int128>(comm, entries, [=](double x) { return fixed(in_units(x)); });
  const Int128 whole_mean = sum / count;
  const auto mean = static_cast<double>(whole_mean);
  const double spread = std::max(in_units(bounds.high) - mean, mean - in_units(bounds.low));
  const double stretch = spread > 0 ? 0x1p31 / spread : 0;
  const auto squares = total<Int128>(comm, entries, [=](double x) {
    const double distance = (in_units(x) - mean) * stretch;
    return fixed(distance * distance);
  });
  const double deviation =
      std::sqrt(static_cast<double>(squares) / static_cast<double>(count)) * spread / 0x1p31;
  return {.count = count,
          .sum = std::ldexp(static_cast<double>(sum), -shift),
          .mean = std::ldexp(mean, -shift),
          .deviation = std::ldexp(deviation, -shift),
          .minimum = bounds.low,
          .maximum = bounds.high};
}

} // namespace talus::data
