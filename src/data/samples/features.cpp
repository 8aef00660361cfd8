#include "data/samples/features.hpp"

#include "comm/slices.hpp"
#include "core/kokkos/host_threads.hpp"
#include "machine/memory.hpp"

#include <fmt/format.h>

#include <bit>
#include <numeric>

namespace talus::data {

using namespace io;

namespace {

/// Has each host thread call `add(first, second, feature, value)` on a pair of totals for each
/// feature, which begin as `start`. Returns each thread's first totals, and then its second.
template <class Add>
std::vector<std::vector<double>> totals_by_thread(const Features& features, double start, Add add) {
  const std::int64_t width = columns_of(features);
  const int threads =
      worth_threads(rows_of(features)) || worth_threads(rows_of(features) * width / 16)
          ? host_threads()
          : 1;
  std::vector<std::vector<double>> totals(threads);
  run_on_workers("talus::data::measure_features", threads, threads, [&](int thread) {
    totals[thread].assign(2 * width, start);
    double* first = totals[thread].data();
    for_each_value(features, share(rows_of(features), thread, threads),
                   [=](std::int64_t, std::int64_t feature, double value) {
                     add(first[feature], first[width + feature], feature, value);
                   });
  });
  return totals;
}

} // namespace

Features features_of(const Samples& samples) {
  return samples.sparse_features ? Features(*samples.sparse_features) : Features(samples.features);
}

Features features_of(const Dataset& data) {
  return std::visit([](const auto& rows) { return Features(rows); }, data.features);
}

std::int64_t rows_of(const Features& features) {
  if (const auto* sparse = std::get_if<SparseRows>(&features))
    return std::max<std::int64_t>(1, std::ssize(elements_of(sparse->offsets))) - 1;
  return static_cast<std::int64_t>(features.index() == 0 ? std::get<0>(features).extent(0)
                                                         : std::get<1>(features).extent(0));
}

std::int64_t columns_of(const Features& features) {
  if (const auto* sparse = std::get_if<SparseRows>(&features))
    return sparse->columns;
  return static_cast<std::int64_t>(features.index() == 0 ? std::get<0>(features).extent(1)
                                                         : std::get<1>(features).extent(1));
}

SparseRows transposed(const SparseRows& rows, Range part) {
  KOKKOS_EXPECTS(part.size() <= most_features);
  const std::int64_t entries =
      part.size() > 0 ? rows.offsets(part.end) - rows.offsets(part.begin) : 0;
  SparseRows result{part.size(), HostVector<std::int64_t>("talus::data::offsets", rows.columns + 1),
                    comm::allocate_rows_like(rows.indices, entries),
                    comm::allocate_rows_like(rows.values, entries)};
  const std::span offsets(result.offsets.data(), result.offsets.size());
  for_each_value(rows, part,
                 [&](std::int64_t, std::int64_t column, double) { ++offsets[column + 1]; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<std::int64_t> next(offsets.begin(), offsets.end());
  for_each_value(rows, part, [&](std::int64_t row, std::int64_t column, double value) {
    result.indices(next[column]) = static_cast<std::int32_t>(row - part.begin);
    result.values(next[column]++) = value;
  });
  return result;
}

ExactFeatures exact_features(const Features& features, std::vector<std::int64_t> chosen) {
  std::erase_if(chosen, [&](std::int64_t feature) { return feature >= columns_of(features); });
  if (chosen.empty())
    return {};
  std::vector<std::int64_t> places(columns_of(features), -1);
  for (std::int64_t place = 0; const std::int64_t feature : chosen)
    places[feature] = place++;
  const HostMatrix<double> values("talus::data::exact_features", rows_of(features), chosen.size());
  for_each_value(features, {0, rows_of(features)},
                 [&](std::int64_t row, std::int64_t feature, double value) {
                   if (places[feature] >= 0)
                     values(row, places[feature]) += value;
                 });
  return {std::move(chosen), values};
}

void require_room_to_measure(const Communicator& comm, const Features& features,
                             const std::string& source) {
  const std::int64_t width = columns_of(features);
  const double bytes = sizeof(double) * (2.0 * host_threads() + 12) * static_cast<double>(width);
  comm.agree([&] {
    machine::require_memory(bytes, fmt::format("{}: the statistics of {} features", source, width),
                            "number the features without gaps");
  });
}

std::vector<std::pair<double, double>> feature_ranges(const Communicator& comm,
                                                      const Features& features) {
  // A NaN loses every comparison.
  const auto totals = totals_by_thread(
      features, -HUGE_VAL, [](double& high, double& negated_low, std::int64_t, double value) {
        high = value > high ? value : high;
        negated_low = -value > negated_low ? -value : negated_low;
      });
  std::vector<double> highest = totals.front();
  for (const std::vector<double>& own : totals)
    std::ranges::transform(highest, own, highest.begin(), std::ranges::max);
  comm.max_each(highest);
  std::vector<std::pair<double, double>> ranges(columns_of(features));
  for (std::size_t feature = 0; feature < ranges.size(); ++feature)
    ranges[feature] = {-highest[ranges.size() + feature], highest[feature]};
  return ranges;
}

// Each value is scaled and rounded to a whole number, so that the order cannot change the sum.
std::vector<double> feature_means(const Communicator& comm, const Features& features) {
  const std::int64_t rows = comm.sum(rows_of(features));
  const int free_bits = 50 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(rows)));
  std::vector<double> scales;
  for (const auto& [low, high] : feature_ranges(comm, features))
    scales.push_back(std::ldexp(1.0, free_bits - std::ilogb(std::max({high, -low, 1e-280}))));
  const auto totals = totals_by_thread(
      features, 0,
      [scale = scales.data()](double& sum, double& gaps, std::int64_t feature, double value) {
        constexpr double no_fraction = 0x1.8p52;
        const bool is_gap = std::isnan(value);
        sum += (is_gap ? 0 : value) * scale[feature] + no_fraction - no_fraction;
        gaps += is_gap ? 1 : 0;
      });
  std::vector<double> sums(2 * scales.size());
  for (const std::vector<double>& own : totals)
    std::ranges::transform(sums, own, sums.begin(), std::plus());
  comm.sum_each(sums);
  for (std::size_t feature = 0; feature < scales.size(); ++feature) {
    const double present = static_cast<double>(rows) - sums[scales.size() + feature];
    sums[feature] = present > 0 ? sums[feature] / present / scales[feature] : 0;
  }
  sums.resize(scales.size());
  return sums;
}

std::vector<std::int64_t> offset_features(const Communicator& comm, const Features& features) {
  const bool is_rounded = std::holds_alternative<HostMatrix<float>>(features);
  std::vector<std::int64_t> offsets;
  for (std::int64_t feature = 0; const auto& [low, high] : feature_ranges(comm, features)) {
    if ((low < high || (low == high && is_rounded)) && is_offset_range(low, high))
      offsets.push_back(feature);
    ++feature;
  }
  return offsets;
}

template <class T>
HostMatrix<T> dense_features(const Communicator& comm, const Features& features,
                             const std::string& source) {
  if (const auto* same = std::get_if<HostMatrix<T>>(&features))
    return *same;
  const std::int64_t first = comm.sum_before(rows_of(features));
  HostMatrix<T> dense;
  comm.agree([&] {
    require_room(source, rows_of(features), columns_of(features), sizeof(T));
    dense = HostMatrix<T>("talus::data::features", rows_of(features), columns_of(features));
    const bool is_sparse = std::holds_alternative<SparseRows>(features);
    for_each_value(
        features, {0, rows_of(features)}, [&](std::int64_t row, std::int64_t feature, auto value) {
          T& element = dense(row, feature);
          element = is_sparse ? element + static_cast<T>(value) : static_cast<T>(value);
          if (std::isinf(element))
            throw Error(
                fmt::format("{}: sample {} has a value that is too large for single precision",
                            source, first + row + 1));
        });
  });
  return dense;
}

template HostMatrix<double> dense_features(const Communicator&, const Features&,
                                           const std::string&);
template HostMatrix<float> dense_features(const Communicator&, const Features&, const std::string&);

} // namespace talus::data
