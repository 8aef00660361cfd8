#pragma once

#include "core/kokkos/host_threads.hpp"
#include "data/samples/features.hpp"

#include <bit>

namespace talus::data {

/// For each column, a `Totals` that has seen `add(totals, row, column, value)` for this rank's
/// stored values. Threads take slabs of rows, whose totals are joined in order by `+=`. The slabs
/// depend on the data alone, so any number of threads gives the same bits.
template <class Totals, class Add>
std::vector<Totals> column_totals(const Features& features, Add add) {
  constexpr std::int64_t least_slab = 1 << 16; // in entries
  constexpr std::int64_t most_slabs = 64;
  const std::int64_t rows = std::max<std::int64_t>(0, rows_of(features));
  const std::int64_t width = columns_of(features);
  const auto* sparse = std::get_if<SparseRows>(&features);
  const std::int64_t entries = sparse != nullptr ? std::ssize(sparse->values) : rows * width;
  const auto slabs = static_cast<int>(std::bit_floor<std::uint64_t>(
      std::clamp<std::int64_t>(entries / (least_slab + 12 * width), 1, most_slabs)));
  std::vector<Totals> totals;
  for (int first = 0; first < slabs; first += host_threads()) {
    const int count = std::min(host_threads(), slabs - first);
    std::vector<std::vector<Totals>> parts(count);
    run_on_workers("talus::data::column_totals", count, count, [&](int i) {
      parts[i].resize(width);
      for_each_value(
          features, share(rows, first + i, slabs),
          [add, own = parts[i].data()](std::int64_t row, std::int64_t column, double value) {
            add(own[column], row, column, value);
          });
    });
    for (std::vector<Totals>& part : parts)
      if (totals.empty())
        totals = std::move(part);
      else
        for (std::int64_t column = 0; column < width; ++column)
          totals[column] += part[column];
  }
  return totals;
}

/// One `member` of each of the `totals`.
template <class Totals>
std::vector<double> each_of(const std::vector<Totals>& totals, double Totals::* member) {
  std::vector<double> values(totals.size());
  for (std::size_t i = 0; i < totals.size(); ++i)
    values[i] = totals[i].*member;
  return values;
}

} // namespace talus::data
