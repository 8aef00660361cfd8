#include "logreg/training/feature_sizes.hpp"

#include "core/kokkos/profiling.hpp"
#include "data/samples/column_totals.hpp"
#include "machine/memory.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <cmath>

namespace talus::logreg {
namespace {

struct Totals {
  double sum = 0;
  double squares = 0;
  double nonzeros = 0;

  void operator+=(const Totals& other) {
    sum += other.sum;
    squares += other.squares;
    nonzeros += other.nonzeros;
  }
};

/// Their variances take a pass of their own, since rounding has erased them from the squares.
std::vector<OffsetColumn> find_offsets(const Communicator& comm, const Dataset& data,
                                       const FeatureSizes& sizes, const std::vector<double>& sums) {
  constexpr double least_ratio = 16; // of the mean to the deviation
  const auto rows = static_cast<double>(sizes.rows);
  std::vector<OffsetColumn> offsets;
  for (std::size_t j = 0; j < sums.size(); ++j)
    if (const double mean = sums[j] / rows;
        (sizes.squares[j] / rows - mean * mean) * least_ratio * least_ratio < mean * mean)
      offsets.push_back({j, mean});
  if (offsets.empty())
    return offsets;
  std::vector<double> squares = data::column_totals<double>(
      data::features_of(data), [&](double& sum, std::int64_t, std::int64_t column, double value) {
        const double deviation = value - sums[column] / rows;
        sum += value != 0 ? deviation * deviation : 0;
      });
  comm.sum_each(squares);
  for (auto& [column, mean, variance] : offsets)
    variance = (squares[column] + (rows - sizes.nonzeros[column]) * mean * mean) / rows;
  return offsets;
}

} // namespace

FeatureSizes measure_features(const Communicator& comm, const Dataset& data, int blocks) {
  const ProfilingRegion region("talus::logreg::measure_features");
  FeatureSizes sizes{comm.sum(data.rows()), {}, {}, {}};
  std::vector<double> sums;
  comm.agree([&] {
    constexpr double vectors = 32; // L-BFGS's history, and the messages
    machine::require_memory(vectors * sizeof(double) * blocks * static_cast<double>(data.columns()),
                            fmt::format("{}: the weights of {} features{}", data.source,
                                        data.columns(),
                                        blocks > 1 ? fmt::format(" for {} classes", blocks) : ""),
                            "number the features without gaps");
    const auto totals = data::column_totals<Totals>(
        data::features_of(data), [](Totals& own, std::int64_t, std::int64_t, double value) {
          own += {value, value * value, value != 0 ? 1.0 : 0.0};
        });
    sums = data::each_of(totals, &Totals::sum);
    sizes.squares = data::each_of(totals, &Totals::squares);
    sizes.nonzeros = data::each_of(totals, &Totals::nonzeros);
    sizes.squares.push_back(static_cast<double>(data.rows()));
    sizes.nonzeros.push_back(static_cast<double>(data.rows()));
  });
  for (std::vector<double>* totals : {&sums, &sizes.squares, &sizes.nonzeros})
    comm.sum_each(*totals);
  for (std::int64_t j = 0; j < data.columns(); ++j)
    if (!std::isfinite(sizes.squares[j]))
      throw Error(fmt::format("{}: feature {} has a value that is not finite, or is far too large",
                              data.source, j + 1));
  sizes.offsets = find_offsets(comm, data, sizes, sums);
  return sizes;
}

} // namespace talus::logreg
