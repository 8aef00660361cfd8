#include "data/samples/identifiers.hpp"

#include "comm/exchange.hpp"
#include "core/util/hash.hpp"
#include "data/schema/names.hpp"

#include <bit>

namespace talus::data {

using namespace io;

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
bool label_drifts(const Communicator& comm, const SampleTable& table, std::int64_t rows) {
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

bool holds_ids(const Communicator& comm, const SampleTable& table, std::int64_t feature,
               bool is_named_so) {
  const std::int64_t rows = comm.sum(table.rows());
  const HostMatrix<double> own = exact_features(table.features, {feature}).values;
  const std::vector<double> values(own.data(), own.data() + own.size());
  const Series series = series_of(comm, values);
  // A part of a file, or one with skipped rows, has gaps in its count.
  const bool counts_rows = rows >= fewest_telling_rows && series.low >= 0 &&
                           series.low <= series.high / 4 &&
                           series.high <= 2 * static_cast<double>(rows) && series.ascends;
  if (constexpr std::int64_t fewest_rows = 5;
      rows < fewest_rows || !series.is_whole || (!is_named_so && !counts_rows))
    return false;
  const std::int64_t distinct = count_distinct(comm, values);
  return is_named_so ? 2 * distinct > std::max(rows, fewest_telling_rows) || distinct == rows
                     : distinct == rows && !label_drifts(comm, table, rows);
}

/// Calls `visit(place, value)` for the features of some rows, and then for their labels.
template <class Visit>
void for_each_number(const SampleTable& table, Range rows, Visit visit) {
  for_each_value(table.features, rows,
                 [&](std::int64_t, std::int64_t at, double x) { visit(at, x); });
  if (const std::int64_t first = table.columns(); table.label_names.empty() && table.has_labels())
    for_each_value(table.labels, rows,
                   [&](std::int64_t, std::int64_t at, double x) { visit(first + at, x); });
}

} // namespace

std::vector<std::size_t> identifier_columns(const Communicator& comm, const SampleTable& table,
                                            const Encoding& encoding,
                                            const std::vector<bool>& open) {
  const std::int64_t rows = comm.sum(table.rows());
  const std::vector<std::int64_t> values = encoding.count_features();
  const std::vector<std::int64_t> column_of = encoding.columns_of_features();
  std::vector<std::size_t> words;
  std::vector<std::size_t> all;
  std::size_t features = 0;
  for (std::size_t column = 0; column < values.size(); ++column) {
    const bool is_first = features == words.size();
    features += encoding.roles[column] != kind_label ? 1 : 0;
    // A few people share their names.
    if (open[column] && rows >= fewest_telling_rows && 50 * values[column] >= 49 * rows)
      words.push_back(all.emplace_back(column));
    if (!open[column] || encoding.roles[column] != kind_number)
      continue;
    const Numbers named =
        encoding.names.empty() ? Numbers::unknown : meaning_of(encoding.names[column]).numbers;
    if ((named == Numbers::ids || (named == Numbers::unknown && is_first)) &&
        holds_ids(comm, table, std::ranges::find(column_of, column) - column_of.begin(),
                  named == Numbers::ids))
      all.push_back(column);
  }
  if (all.size() < features)
    return all;
  return words.size() < features ? words : std::vector<std::size_t>();
}

bool ends_with_totals(const Communicator& comm, const SampleTable& table) {
  const std::int64_t rows = comm.sum(table.rows());
  const bool is_last = comm.sum_before(table.rows()) + table.rows() == rows && table.rows() > 0;
  const std::int64_t others = table.rows() - (is_last ? 1 : 0);
  std::vector<double> last(table.columns() + table.labels.extent(1));
  for_each_number(table, {others, table.rows()},
                  [&](std::int64_t at, double x) { last[at] = std::isnan(x) ? 0 : x; });
  comm.sum_each(last);
  const auto filled = std::ranges::count_if(last, [](double x) { return x != 0 && x != 1; });
  const auto stands_out = [&](std::int64_t own_rows, bool as_sum) {
    std::vector<double> highest(last.size());
    std::vector<double> sums(last.size());
    for_each_number(table, {0, own_rows}, [&](std::int64_t at, double x) {
      highest[at] = std::fmax(highest[at], std::fabs(x));
      sums[at] += std::isnan(x) ? 0 : x;
    });
    comm.max_each(highest);
    comm.sum_each(sums);
    std::int64_t count = 0;
    for (std::size_t at = 0; at < last.size(); ++at)
      count += std::fabs(last[at]) > 3 * highest[at] &&
                       (!as_sum || std::fabs(sums[at] / last[at] - 1) < 1e-3)
                   ? 1
                   : 0;
    return count >= 3 || (count > 0 && 2 * count >= filled);
  };
  // A few rows clear most tables, and spare them a pass.
  return rows >= 10 && stands_out(std::min<std::int64_t>(others, 100), false) &&
         stands_out(others, true);
}

} // namespace talus::data
