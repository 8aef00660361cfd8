#include "train/row_weights.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace talus::train {

RowWeights weigh_rows(const Communicator& comm, std::int64_t rows,
                      const std::optional<HostVector<double>>& given, ClassWeight rule,
                      std::span<const int> classes, const std::string& source) {
  const auto count = static_cast<double>(comm.sum(rows));
  if (!given && rule == ClassWeight::none)
    return {std::nullopt, count};

  // Each group of rows gets the same share of the whole.
  const bool by_class = rule == ClassWeight::balanced;
  KOKKOS_EXPECTS(!by_class || std::ssize(classes) == rows);
  const auto group_of = [&](std::int64_t row) { return by_class ? classes[row] : 0; };
  const auto weight_of = [&](std::int64_t row) { return given ? (*given)(row) : 1.0; };
  std::vector<double> sums(
      1 + comm.max(std::int64_t{by_class && rows > 0 ? std::ranges::max(classes) : 0}));
  for (std::int64_t row = 0; row < rows; ++row)
    sums[group_of(row)] += weight_of(row);
  comm.sum_each(sums);
  const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  if (!std::isnormal(total))
    throw Error(fmt::format("{}: the weights add up to {}; see `.weight_column`", source, total));
  const double share = count / static_cast<double>(std::ssize(sums) - std::ranges::count(sums, 0));

  const HostVector<double> values("talus::train::weights", rows);
  for (std::int64_t row = 0; row < rows; ++row)
    values(row) = weight_of(row) > 0 ? weight_of(row) / sums[group_of(row)] * share : 0;
  return {values, total};
}

} // namespace talus::train
