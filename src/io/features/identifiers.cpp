#include "io/features/identifiers.hpp"

#include "comm/exchange.hpp"
#include "core/util/hash.hpp"
#include "io/columns/roles.hpp"
#include "io/features/offsets.hpp"

#include <bit>

namespace talus::io {
namespace {

/// What a column of all ranks holds, apart from its gaps.
struct Series {
  double low = 0;
  double high = 0;
  bool is_whole = false;
  bool ascends = false;  ///< within each rank's rows
  bool descends = false; ///< likewise
  double variance = 0;
  double jumps = 0; ///< the mean squared difference between a row and the next
};

/// Collective.
Series series_of(const Communicator& comm, std::vector<double> values) {
  std::erase_if(values, [](double x) { return std::isnan(x); });
  const auto on_all = [&](bool holds) { return comm.sum(holds ? 0 : 1) == 0; };
  Series series{-comm.max(values.empty() ? -HUGE_VAL : -std::ranges::min(values)),
                comm.max(values.empty() ? -HUGE_VAL : std::ranges::max(values)),
                on_all(std::ranges::all_of(values, [](double x) { return x == std::floor(x); })),
                on_all(std::ranges::is_sorted(values)),
                on_all(std::ranges::is_sorted(values, std::greater()))};
  std::array<double, 4> sums{};
  auto& [count, total, squares, jumps] = sums;
  for (std::size_t i = 0; i < values.size(); ++i) {
    count += 1;
    total += values[i] - series.low;
    squares += std::pow(values[i] - series.low, 2);
    jumps += i > 0 ? std::pow(values[i] - values[i - 1], 2) : 0;
  }
  comm.sum_each(sums);
  series.variance = squares / count - std::pow(total / count, 2);
  series.jumps = jumps / count;
  return series;
}

/// Collective.
std::int64_t count_distinct(const Communicator& comm, const std::vector<double>& values) {
  std::vector<double> met;
  comm::deliver(
      comm, values,
      [&](double value) {
        return static_cast<int>(mix(std::bit_cast<std::uint64_t>(value + 0.0)) % comm.size());
      },
      [&](double value) {
        if (!std::isnan(value))
          met.push_back(value);
      });
  std::ranges::sort(met);
  return comm.sum(std::ranges::unique(met).begin() - met.begin());
}

/// Whether the label is a quantity that follows the order of the rows, as a signal follows time. A
/// file that is sorted by its label, or grouped by class, shows nothing of the kind. Collective.
bool label_drifts(const Communicator& comm, const Table& table, std::int64_t rows) {
  constexpr double most_classes = 20;
  if (!table.label_names.empty() || table.labels.extent(1) == 0)
    return false;
  std::vector<double> labels(table.rows());
  for (std::size_t row = 0; row < labels.size(); ++row)
    labels[row] = table.labels(row, 0);
  const Series label = series_of(comm, std::move(labels));
  if ((label.is_whole && label.high - label.low < most_classes) || label.ascends || label.descends)
    return false;
  const double autocorrelation = 1 - label.jumps / (2 * label.variance);
  return autocorrelation > 2 / std::sqrt(static_cast<double>(rows));
}

} // namespace

std::vector<std::int64_t> identifier_columns(const Encoding& encoding, std::int64_t rows) {
  const std::vector<std::int64_t> values = encoding.count_features();
  std::vector<std::int64_t> columns;
  for (std::int64_t column = 0; column < std::ssize(values) && rows >= fewest_telling_rows;
       ++column)
    if (50 * values[column] >= 49 * rows) // a few people share their names
      columns.push_back(column);
  return columns;
}

std::vector<std::string> id_columns(const Communicator& comm, const Table& table,
                                    const std::vector<std::string>& kept) {
  const Encoding& encoding = *table.encoding;
  const std::int64_t rows = comm.sum(table.rows());
  if (constexpr std::int64_t fewest_rows = 5; rows < fewest_rows)
    return {};
  const std::vector<std::int64_t> column_of = encoding.columns_of_features();
  const auto first_column = static_cast<std::int64_t>(encoding.roles.find_first_not_of(kind_label));
  const Encoding numbered{.line = encoding.line};
  std::vector<std::string> names;
  for (std::int64_t feature = 0; feature < std::ssize(column_of); ++feature) {
    const std::int64_t column = column_of[feature];
    if (column < 0 || encoding.roles[column] != kind_number)
      continue;
    const std::string name = encoding.name_of(column);
    const Numbers named = numbers_named(name);
    const auto is_meant = [&](const std::string& other) {
      return lowercase(other) == lowercase(name) || other == numbered.name_of(column);
    };
    if ((named != Numbers::ids && (named != Numbers::unknown || column != first_column)) ||
        std::ranges::any_of(kept, is_meant))
      continue;
    const HostMatrix<double> own = exact_features(table.features, {feature}).values;
    const std::vector<double> values(own.data(), own.data() + own.size());
    const Series series = series_of(comm, values);
    // A part of a file, or one with skipped rows, has gaps in its count.
    const bool counts_rows = rows >= fewest_telling_rows && series.low >= 0 &&
                             series.low <= series.high / 4 &&
                             series.high <= 2 * static_cast<double>(rows);
    if (!series.is_whole || (named != Numbers::ids && !counts_rows))
      continue;
    const std::int64_t distinct = count_distinct(comm, values);
    if (named == Numbers::ids
            ? 2 * distinct > std::max(rows, fewest_telling_rows) || distinct == rows
            : distinct == rows && series.ascends && !label_drifts(comm, table, rows))
      names.push_back(std::ranges::count(encoding.names, lowercase(name), lowercase) > 1
                          ? numbered.name_of(column)
                          : name);
  }
  return std::ssize(names) < table.columns() ? names : std::vector<std::string>();
}

} // namespace talus::io
