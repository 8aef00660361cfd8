#include "io/features/missing_values.hpp"

#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "io/features/column_notes.hpp"
#include "io/features/dataset_rows.hpp"

#include <fmt/format.h>

#include <bit>

namespace talus::io {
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
  run_on_workers("talus::io::measure_features", threads, threads, [&](int thread) {
    totals[thread].assign(2 * width, start);
    double* first = totals[thread].data();
    for_each_value(features, share(rows_of(features), thread, threads),
                   [=](std::int64_t, std::int64_t feature, double value) {
                     add(first[feature], first[width + feature], feature, value);
                   });
  });
  return totals;
}

/// Each feature's count of NaNs, after its sum of the other values times its scale. Those products
/// are rounded to whole numbers, so that their order cannot change the sum.
std::vector<double> scaled_sums(const Communicator& comm, const Features& features,
                                const std::vector<double>& scales) {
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
  return sums;
}

/// Looks at the stored values end to end, which is far quicker than row by row.
bool has_gaps(const Features& features) {
  const auto has_nan = [](const auto& view) {
    const int threads = worth_threads(static_cast<std::int64_t>(view.size())) ? host_threads() : 1;
    std::vector<std::int64_t> counts(threads);
    run_on_workers("talus::io::find_gaps", threads, threads, [&](int thread) {
      const Range own = share(static_cast<std::int64_t>(view.size()), thread, threads);
      counts[thread] = std::count_if(view.data() + own.begin, view.data() + own.end,
                                     [](auto x) { return std::isnan(x); });
    });
    return std::ranges::max(counts) > 0;
  };
  return std::visit(
      [&]<class Rows>(const Rows& rows) {
        if constexpr (std::is_same_v<Rows, SparseRows>)
          return has_nan(rows.values);
        else
          return has_nan(rows);
      },
      features);
}

std::vector<Origin::Gap> find_gaps(const Features& features) {
  std::vector<Origin::Gap> gaps;
  for_each_value(features, {0, has_gaps(features) ? rows_of(features) : 0},
                 [&](std::int64_t row, std::int64_t feature, auto value) {
                   if (std::isnan(value))
                     gaps.push_back({row, feature});
                 });
  return gaps;
}

} // namespace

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

std::vector<double> measure_fills(const Communicator& comm, const Features& features,
                                  const Encoding& encoding) {
  const ProfilingRegion region("talus::io::measure_fills");
  const std::int64_t rows = comm.sum(rows_of(features));
  const int free_bits = 50 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(rows)));
  std::vector<double> scales;
  for (const auto& [low, high] : feature_ranges(comm, features))
    scales.push_back(std::ldexp(1.0, free_bits - std::ilogb(std::max({high, -low, 1e-280}))));
  const std::vector<double> sums = scaled_sums(comm, features, scales);

  std::vector<double> fills(encoding.roles.empty() ? scales.size() : encoding.roles.size());
  std::vector<double> commonest(fills.size(), -1);
  const std::vector<std::int64_t> column_of = encoding.columns_of_features();
  for (std::size_t feature = 0; feature < scales.size(); ++feature) {
    const std::int64_t column = column_of[feature];
    const double present = static_cast<double>(rows) - sums[scales.size() + feature];
    const double mean = present > 0 ? sums[feature] / present / scales[feature] : 0;
    if (column < 0)
      continue;
    if (encoding.roles.empty() || encoding.roles[column] != kind_category) {
      fills[column] = mean;
    } else if (mean > commonest[column]) {
      commonest[column] = mean;
      fills[column] = static_cast<double>(feature);
    }
  }
  return fills;
}

void refill(const Features& features, const std::vector<Origin::Gap>& gaps, const Encoding* fills) {
  if (gaps.empty())
    return;
  const auto column_of =
      fills != nullptr ? fills->columns_of_features() : std::vector<std::int64_t>();
  for (auto gap = gaps.begin(); gap != gaps.end();) {
    const auto first = gap;
    const auto end = std::find_if(
        gap, gaps.end(), [&](const Origin::Gap& other) { return other.row != first->row; });
    // A row's gaps are in the order of its values.
    for_each_value(features, {first->row, first->row + 1},
                   [&]<class T>(std::int64_t, std::int64_t feature, T& value) {
                     if (gap == end || gap->feature != feature)
                       return;
                     value = static_cast<T>(fills != nullptr && column_of[feature] >= 0
                                                ? fills->fills[column_of[feature]]
                                                : NAN);
                     ++gap;
                   });
    gap = end;
  }
}

void fill_gaps(const Communicator& comm, const Encoding& training, Table& table) {
  std::vector<Origin::Gap>& gaps = table.origin.gaps;
  comm.agree([&] { gaps = find_gaps(table.features); });
  if (comm.sum(std::ssize(gaps)) == 0)
    return;
  if (training.width != table.columns())
    throw Error(fmt::format("{}: there are {} features, but training had {}", table.source,
                            table.columns(), training.width));
  const std::vector<std::int64_t> column_of = training.columns_of_features();
  std::vector<std::int64_t> counts(training.roles.empty() ? column_of.size()
                                                          : training.roles.size());
  for (const Origin::Gap& gap : gaps)
    ++counts[std::max<std::int64_t>(0, column_of[gap.feature])];
  comm.sum_each(counts);
  if (training.fills.empty())
    throw Error(fmt::format("{}: values are missing, and this model has none to fill in; train it "
                            "again, or fill them yourself: {}",
                            table.source, list_counts(training, counts)));
  refill(table.features, gaps, &training);
  table.notes.push_back(
      fmt::format("{}: missing values are filled with their column's mean in training: {}",
                  table.source, list_counts(training, counts)));
}

namespace {

void keep_rows(const Communicator& comm, Table& table, const std::vector<std::int64_t>& rows) {
  comm.agree([&] {
    table.features =
        std::visit([&](const auto& all) { return Features(pick_rows(all, rows)); }, table.features);
    table.labels = pick_rows(table.labels, rows);
    table.origin = table.origin.pick(rows);
    if (table.weights)
      table.weights = comm::gather_rows(*table.weights, rows);
  });
}

} // namespace

void settle_missing_labels(const Communicator& comm, const TableOptions& options, Table& table) {
  const HostMatrix<double> labels = table.labels;
  const auto is_nan = [](double y) { return std::isnan(y); };
  if (comm.sum(table.unlabelled +
               std::count_if(labels.data(), labels.data() + labels.size(), is_nan)) == 0)
    return;
  std::vector<std::int64_t> labelled;
  for (std::int64_t row = 0; row < table.rows() && labels.extent(1) > 0; ++row)
    if (std::none_of(&labels(row, 0), &labels(row, 0) + labels.extent(1), is_nan))
      labelled.push_back(row);
  const std::int64_t kept =
      labels.extent(1) > 0 ? comm.sum(table.rows() - std::ssize(labelled)) : 0;
  const std::int64_t missing = kept + comm.sum(table.unlabelled);
  if (!options.skips_unlabelled()) {
    table.labels = HostMatrix<double>("talus::io::labels", table.rows(), 0);
    table.label_names.clear();
    table.notes.push_back(
        fmt::format("{}: no label is used, since some are missing: {}", table.source, missing));
    return;
  }
  if (comm.sum(std::ssize(labelled)) == 0)
    throw Error(fmt::format("{}: the label is missing in every row; see also `.label_column`",
                            table.source));
  table.notes.push_back(
      fmt::format("{}: rows with a missing label are skipped: {}", table.source, missing));
  if (kept > 0)
    keep_rows(comm, table, labelled);
}

void skip_weightless_rows(const Communicator& comm, Table& table) {
  if (const auto rows = rows_with_weight(comm, table.weights, table.source))
    keep_rows(comm, table, *rows);
}

} // namespace talus::io
