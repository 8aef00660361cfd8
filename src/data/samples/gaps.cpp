#include "data/samples/gaps.hpp"

#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "data/samples/column_notes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace talus::data {
namespace {

/// Looks at the stored values end to end, which is far quicker than row by row.
bool has_gaps(const Features& features) {
  const auto has_nan = [](const auto& view) {
    const int threads = worth_threads(static_cast<std::int64_t>(view.size())) ? host_threads() : 1;
    std::vector<std::int64_t> counts(threads);
    run_on_workers("talus::data::find_gaps", threads, threads, [&](int thread) {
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

/// Sets the values at the table's gaps to their fills, or without those to NaN.
void refill(const SampleTable& table, const Encoding* fills) {
  const std::vector<Origin::Gap>& gaps = table.origin->gaps;
  const auto column_of = fills != nullptr && !gaps.empty() ? fills->columns_of_features()
                                                           : std::vector<std::int64_t>();
  const std::vector<std::int64_t>& exact = table.exact.features;
  for (auto gap = gaps.begin(); gap != gaps.end();) {
    const auto end =
        std::find_if(gap, gaps.end(), [&](const auto& other) { return other.row != gap->row; });
    // A row's gaps are in the order of its values.
    for_each_value(table.features, {gap->row, gap->row + 1},
                   [&]<class T>(std::int64_t row, std::int64_t feature, T& value) {
                     if (gap == end || gap->feature != feature)
                       return;
                     const double fill = fills != nullptr && column_of[feature] >= 0
                                             ? fills->fills[column_of[feature]]
                                             : NAN;
                     value = static_cast<T>(fill);
                     if (const auto place = std::ranges::find(exact, feature); place != exact.end())
                       table.exact.values(row, place - exact.begin()) = fill;
                     ++gap;
                   });
    gap = end;
  }
}

} // namespace

void measure_fills(const Communicator& comm, SampleTable& table) {
  const ProfilingRegion region("talus::data::measure_fills");
  std::vector<double> means = feature_means(comm, table.features);
  if (!table.exact.features.empty())
    for (std::size_t place = 0; const double mean : feature_means(comm, table.exact.values))
      means[table.exact.features[place++]] = mean;
  Encoding encoding = *table.encoding;
  encoding.fills.assign(encoding.roles.empty() ? means.size() : encoding.roles.size(), 0);
  std::vector<double> commonest(encoding.fills.size(), -1);
  const std::vector<std::int64_t> column_of = encoding.columns_of_features();
  for (std::size_t feature = 0; feature < means.size(); ++feature) {
    const std::int64_t column = column_of[feature];
    if (column < 0)
      continue;
    if (encoding.roles.empty() || encoding.roles[column] != kind_category) {
      encoding.fills[column] = means[feature];
    } else if (means[feature] > commonest[column]) {
      commonest[column] = means[feature];
      encoding.fills[column] = static_cast<double>(feature);
    }
  }
  table.encoding = std::make_shared<const Encoding>(std::move(encoding));
}

void fill_gaps(const Communicator& comm, const Encoding& training, SampleTable& table) {
  std::vector<Origin::Gap>& gaps = table.own_origin().gaps;
  comm.agree([&] {
    for_each_value(table.features, {0, has_gaps(table.features) ? table.rows() : 0},
                   [&](std::int64_t row, std::int64_t feature, auto value) {
                     if (std::isnan(value))
                       gaps.push_back({row, feature});
                   });
  });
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
  refill(table, &training);
  table.notes.push_back(
      fmt::format("{}: missing values are filled with their column's mean in training: {}",
                  table.source, list_counts(training, counts)));
}

void refill_gaps(const Communicator& comm, SampleTable& train, SampleTable& test) {
  refill(train, nullptr);
  measure_fills(comm, train);
  test.encoding = train.encoding;
  refill(train, train.encoding.get());
  refill(test, train.encoding.get());
}

} // namespace talus::data
