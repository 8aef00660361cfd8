#include "train/supervised.hpp"

#include "comm/exchange.hpp"
#include "core/util/random.hpp"

#include <fmt/format.h>

#include <numeric>

namespace talus::train {
namespace {

std::vector<int> strata_of(const Communicator& comm, const data::SampleTable& table,
                           const std::vector<std::string>& classes) {
  if (classes.empty())
    return std::vector<int>(table.rows());
  std::vector<int> numbers = data::class_numbers(comm, table, classes);
  const int width = table.labels.extent_int(1);
  if (width == 1)
    return numbers;
  std::vector<std::int64_t> counts(width);
  for (std::size_t at = 0; at < numbers.size(); ++at)
    counts[at % width] += numbers[at];
  comm.sum_each(counts);
  std::vector<int> strata(table.rows(), width); // for those without a label
  for (std::size_t at = 0; at < numbers.size(); ++at)
    if (int& rarest = strata[at / width];
        numbers[at] == 1 && (rarest == width || counts[at % width] < counts[rarest]))
      rarest = static_cast<int>(at % width);
  return strata;
}

} // namespace

data::SampleTable admit(const Communicator& comm, data::SampleTable train,
                        const std::optional<data::SampleTable>& test) {
  data::require_consistent(comm, train);
  data::require_labels(train);
  if (comm.sum(train.rows()) == 0)
    throw Error(train.source + ": there are no samples");
  if (test)
    data::require_consistent(comm, *test);
  if (test && (!test->has_labels() || comm.sum(test->rows()) == 0))
    throw Error(test->source +
                ": a test set needs samples with labels; see `.label_column`, or give "
                "their file, as in `.labels_path`");
  return data::without_weightless_rows(comm, std::move(train));
}

std::array<std::vector<std::int64_t>, 2> stratified_split(const Communicator& comm,
                                                          std::span<const int> strata,
                                                          double fraction, std::uint64_t seed,
                                                          const std::string& source) {
  std::vector<std::int64_t> sizes(
      1 + comm.max(std::int64_t{strata.empty() ? 0 : std::ranges::max(strata)}));
  for (const int stratum : strata)
    ++sizes[stratum];
  // The place of this rank's next row in each stratum.
  std::vector<std::int64_t> places(sizes.size());
  const auto all = comm::exchange(comm, comm::PerRank<std::int64_t>(comm.size(), sizes));
  for (int rank = 0; rank < comm.rank(); ++rank)
    std::ranges::transform(places, all[rank], places.begin(), std::plus());
  comm.sum_each(sizes);
  if (std::ranges::max(sizes) < 2)
    throw OptionError(fmt::format("{}: there are too few rows for `.validation_fraction`", source));

  std::array<std::vector<std::int64_t>, 2> rows;
  for (std::int64_t row = 0; const int stratum : strata) {
    const std::int64_t size = sizes[stratum];
    const std::int64_t share = std::llround(fraction * static_cast<double>(size));
    const std::uint64_t held_out = std::min(std::max<std::int64_t>(share, 1), size - 1);
    const Permutation order(size, Random(seed, Purpose::validation_split).at(stratum).bits());
    rows.at(order(places[stratum]++) < held_out ? 1 : 0).push_back(row++);
  }
  return rows;
}

std::array<data::SampleTable, 2> hold_out_validation(const Communicator& comm,
                                                     const data::SampleTable& table,
                                                     const std::vector<std::string>& classes,
                                                     double fraction, std::uint64_t seed) {
  const auto rows =
      stratified_split(comm, strata_of(comm, table, classes), fraction, seed, table.source);
  std::array<data::SampleTable, 2> parts;
  comm.agree([&] { parts = {data::pick_rows(table, rows[0]), data::pick_rows(table, rows[1])}; });
  parts[1].source = "the validation rows of " + table.source;
  return parts;
}

RowWeights weigh_rows(const Communicator& comm, const data::SampleTable& table,
                      const std::vector<std::string>& classes, ClassWeight rule) {
  const std::int64_t rows = table.rows();
  const auto count = static_cast<double>(comm.sum(rows));
  if (!table.weights && rule == ClassWeight::none)
    return {{}, count};
  // Each group of rows gets the same share of the whole.
  const bool by_class = rule == ClassWeight::balanced;
  const std::vector<int> numbers =
      by_class ? data::class_numbers(comm, table, classes) : std::vector<int>();
  const std::size_t width = by_class ? table.labels.extent(1) : 1;
  RowWeights weights{HostMatrix<double>("talus::train::weights", rows, width)};
  for (std::size_t k = 0; k < width; ++k) {
    const auto group_of = [&](std::int64_t row) { return by_class ? numbers[row * width + k] : 0; };
    const auto weight_of = [&](std::int64_t row) {
      return table.weights ? (*table.weights)(row) : 1.0;
    };
    std::vector<double> sums(by_class ? classes.size() : 1);
    for (std::int64_t row = 0; row < rows; ++row)
      sums[group_of(row)] += weight_of(row);
    comm.sum_each(sums);
    weights.total = std::accumulate(sums.begin(), sums.end(), 0.0);
    if (!std::isnormal(weights.total))
      throw Error(fmt::format("{}: the weights add up to {}; see `.weight_column`", table.source,
                              weights.total));
    const double share =
        count / static_cast<double>(std::ssize(sums) - std::ranges::count(sums, 0));
    for (std::int64_t row = 0; row < rows; ++row)
      weights.values(row, k) =
          weight_of(row) > 0 ? weight_of(row) / sums[group_of(row)] * share : 0;
  }
  return weights;
}

} // namespace talus::train
