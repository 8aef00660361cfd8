#include "logreg/training/feature_sizes.hpp"

#include "core/kokkos/profiling.hpp"
#include "machine/memory.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <cmath>

namespace talus::logreg {
namespace {

/// Calls `visit(column, value)` for what is stored of this rank's rows.
template <class Visit>
void for_each_feature(const Dataset& data, Visit visit) {
  if (const auto* sparse = std::get_if<SparseRows>(&data.features)) {
    for (std::size_t k = 0; k < sparse->values.size(); ++k)
      visit(sparse->indices(k), sparse->values(k));
  } else {
    const auto& dense = std::get<HostMatrix<double>>(data.features);
    for (std::size_t i = 0; i < dense.extent(0); ++i)
      for (std::size_t j = 0; j < dense.extent(1); ++j)
        visit(j, dense(i, j));
  }
}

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
  std::vector<double> squares(sums.size());
  for_each_feature(data, [&](std::size_t column, double value) {
    const double deviation = value - sums[column] / rows;
    squares[column] += value != 0 ? deviation * deviation : 0;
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
    sums.resize(data.columns());
    sizes.squares.resize(data.columns() + 1);
    sizes.nonzeros.resize(data.columns() + 1);
    for_each_feature(data, [&](std::size_t column, double value) {
      sums[column] += value;
      sizes.squares[column] += value * value;
      sizes.nonzeros[column] += value != 0 ? 1 : 0;
    });
    sizes.squares.back() = sizes.nonzeros.back() = static_cast<double>(data.rows());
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
