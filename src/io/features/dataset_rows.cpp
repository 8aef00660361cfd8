#include "io/features/dataset_rows.hpp"

#include "comm/slices.hpp"
#include "io/features/row_list.hpp"

#include <talus/io/inspect.hpp>

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace talus {

using namespace io;

namespace {

void require_well_formed(const SparseRows& rows, const std::string& source) {
  const std::span offsets(rows.offsets.data(), rows.offsets.size());
  const bool spans_entries =
      offsets.empty() ? rows.indices.size() == 0
                      : offsets.front() == 0 && std::cmp_equal(offsets.back(), rows.indices.size());
  if (!spans_entries || !std::ranges::is_sorted(offsets) ||
      rows.values.size() != rows.indices.size())
    throw Error(fmt::format(
        "{}: the offsets must ascend from 0 to the number of indices and of values", source));
  for (const std::int32_t index : std::span(rows.indices.data(), rows.indices.size()))
    if (index < 0 || index >= rows.columns)
      throw Error(
          fmt::format("{}: the index {} is outside the {} columns", source, index, rows.columns));
}

void require_usable_weights(const std::optional<HostVector<double>>& weights, std::int64_t rows,
                            const std::string& source) {
  if (!weights)
    return;
  if (std::cmp_not_equal(weights->size(), rows))
    throw Error(fmt::format("{}: there are {} weights for {} rows", source, weights->size(), rows));
  for (const double weight : elements_of(*weights))
    if (!std::isfinite(weight) || weight < 0)
      throw Error(
          fmt::format("{}: a weight is {}, and must be finite and 0 or more", source, weight));
}

SparseRows take_sparse_rows(const Communicator& comm, const SparseRows& own, std::int64_t own_rows,
                            Range wanted) {
  const std::int64_t first_entry = comm.sum_before(static_cast<std::int64_t>(own.indices.size()));
  auto bounds = allocate<HostMatrix<std::int64_t>>("talus::io::bounds", own_rows, 2);
  for (std::int64_t i = 0; i < own_rows; ++i)
    for (const int side : {0, 1})
      bounds(i, side) = first_entry + own.offsets(i + side);
  bounds = comm::take_rows(comm, bounds, wanted);
  const Range entries =
      wanted.size() == 0 ? Range{} : Range{bounds(0, 0), bounds(wanted.size() - 1, 1)};
  const HostVector<std::int64_t> offsets("talus::io::offsets", wanted.size() + 1);
  for (std::int64_t i = 0; i < wanted.size(); ++i)
    offsets(i + 1) = bounds(i, 1) - entries.begin;
  return {own.columns, offsets, comm::take_rows(comm, own.indices, entries),
          comm::take_rows(comm, own.values, entries)};
}

} // namespace

std::int64_t Dataset::rows() const {
  if (const auto* sparse = std::get_if<SparseRows>(&features))
    return std::max<std::int64_t>(1, static_cast<std::int64_t>(sparse->offsets.size())) - 1;
  return static_cast<std::int64_t>(std::get<HostMatrix<double>>(features).extent(0));
}

std::int64_t Dataset::columns() const {
  if (const auto* sparse = std::get_if<SparseRows>(&features))
    return sparse->columns;
  return static_cast<std::int64_t>(std::get<HostMatrix<double>>(features).extent(1));
}

std::int64_t Samples::rows() const {
  return std::max<std::int64_t>(0, rows_of(features_of(*this)));
}

std::int64_t Samples::columns() const {
  return columns_of(features_of(*this));
}

DatasetSummary summarize(const Context& context, const Dataset& data) {
  const Communicator& comm = communicator_of(context);
  const auto* sparse = std::get_if<SparseRows>(&data.features);
  DatasetSummary summary{comm.sum(data.rows()),
                         comm.sum(sparse != nullptr
                                      ? static_cast<std::int64_t>(sparse->values.size())
                                      : data.rows() * data.columns())};
  if (data.labels) {
    const std::span<const double> values(data.labels->data(), data.labels->size());
    summary.label_range = {-comm.max(values.empty() ? -HUGE_VAL : -std::ranges::min(values)),
                           comm.max(values.empty() ? -HUGE_VAL : std::ranges::max(values))};
  }
  return summary;
}

SparseRows io::pick_rows(const SparseRows& from, const std::vector<std::int64_t>& rows) {
  const HostVector<std::int64_t> offsets("talus::io::offsets", rows.size() + 1);
  for (std::size_t i = 0; i < rows.size(); ++i)
    offsets(i + 1) = offsets(i) + from.offsets(rows[i] + 1) - from.offsets(rows[i]);
  const auto entries_of = [&](const auto& all) {
    auto result = comm::allocate_rows_like(all, offsets(rows.size()));
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::copy_n(all.data() + from.offsets(rows[i]), offsets(i + 1) - offsets(i),
                  result.data() + offsets(i));
    return result;
  };
  return {from.columns, offsets, entries_of(from.indices), entries_of(from.values)};
}

Dataset io::pick_rows(const Dataset& from, const std::vector<std::int64_t>& rows) {
  Dataset result = from;
  if (const auto* sparse = std::get_if<SparseRows>(&from.features))
    result.features = pick_rows(*sparse, rows);
  else
    result.features = comm::gather_rows(std::get<HostMatrix<double>>(from.features), rows);
  if (from.labels)
    result.labels = comm::gather_rows(*from.labels, rows);
  if (from.weights)
    result.weights = comm::gather_rows(*from.weights, rows);
  return result;
}

Samples io::pick_rows(Samples from, const std::vector<std::int64_t>& rows) {
  if (from.sparse_features)
    from.sparse_features = pick_rows(*from.sparse_features, rows);
  else
    from.features = comm::gather_rows(from.features, rows);
  from.labels = comm::gather_rows(from.labels, rows);
  if (!from.exact.features.empty())
    from.exact.values = comm::gather_rows(from.exact.values, rows);
  if (from.weights)
    from.weights = comm::gather_rows(*from.weights, rows);
  return from;
}

void io::require_consistent(const Communicator& comm, const Dataset& data) {
  comm.agree([&] {
    if (const auto* sparse = std::get_if<SparseRows>(&data.features))
      require_well_formed(*sparse, data.source);
    if (data.columns() < 0 || data.columns() > most_features)
      throw Error(fmt::format("{}: there are {} features; the limit is {}", data.source,
                              data.columns(), most_features));
    require_usable_weights(data.weights, data.rows(), data.source);
    if (!data.labels)
      return;
    if (std::cmp_not_equal(data.labels->size(), data.rows()))
      throw Error(fmt::format("{}: there are {} labels for {} rows", data.source,
                              data.labels->size(), data.rows()));
    const auto names = static_cast<double>(data.label_names.size());
    for (const double label : std::span(data.labels->data(), data.labels->size()))
      if (!std::isfinite(label) ||
          (names > 0 && (label < 0 || label >= names || label != std::floor(label))))
        throw Error(fmt::format("{}: the label {} is not {}", data.source, label,
                                names > 0 ? "the index of a name" : "finite"));
  });
  comm.require_same(
      "the shape of " + data.source,
      fmt::format(
          "{} {} columns, {}{}", data.columns(), data.features.index() == 0 ? "dense" : "sparse",
          data.labels ? fmt::format("labels with {} names", data.label_names.size()) : "no labels",
          data.weights ? ", weights" : ""));
}

void io::require_consistent(const Communicator& comm, const Samples& samples) {
  comm.require_same("the widths of " + samples.source,
                    fmt::format("{}{} and {}{}{}", samples.columns(),
                                samples.sparse_features ? " sparse" : "", samples.labels.extent(1),
                                samples.weights ? ", with weights" : "",
                                samples.exact.features.empty()
                                    ? ""
                                    : fmt::format(", {} exact", samples.exact.features.size())));
  const auto all_finite = [](const auto& view) {
    return std::ranges::all_of(elements_of(view), [](auto x) { return std::isfinite(x); });
  };
  comm.agree([&] {
    if (samples.sparse_features)
      require_well_formed(*samples.sparse_features, samples.source);
    require_usable_weights(samples.weights, samples.rows(), samples.source);
    if (samples.labels.extent(1) > 0 &&
        std::cmp_not_equal(samples.labels.extent(0), samples.rows()))
      throw Error(fmt::format("{}: each sample needs one row of labels", samples.source));
    if (const auto& [chosen, values] = samples.exact;
        !chosen.empty() && (std::cmp_not_equal(values.extent(0), samples.rows()) ||
                            values.extent(1) != chosen.size() || std::ranges::min(chosen) < 0 ||
                            std::ranges::max(chosen) >= samples.columns()))
      throw Error(fmt::format("{}: `.exact` does not fit the features", samples.source));
    if (!(samples.sparse_features ? all_finite(samples.sparse_features->values)
                                  : all_finite(samples.features)) ||
        !all_finite(samples.labels))
      throw Error(fmt::format("{}: a value is not finite", samples.source));
  });
  if (comm.sum(samples.rows()) == 0)
    throw Error(fmt::format("{}: there are no samples", samples.source));
}

std::optional<std::vector<std::int64_t>>
io::rows_with_weight(const Communicator& comm, const std::optional<HostVector<double>>& weights,
                     const std::string& source) {
  if (!weights || comm.sum(std::ranges::count(elements_of(*weights), 0)) == 0)
    return std::nullopt;
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; std::cmp_less(row, weights->size()); ++row)
    if ((*weights)(row) != 0)
      rows.push_back(row);
  if (comm.sum(std::ssize(rows)) == 0)
    throw Error(fmt::format("{}: the weights add up to 0; see `.weight_column`", source));
  return rows;
}

void io::require_no_weights(const Communicator& comm, const Dataset& data) {
  if (comm.sum(data.weights ? 1 : 0) > 0)
    throw Error(fmt::format("{}: the rows have weights, which the file would lose; read them "
                            "without `.weight_column`",
                            data.source));
}

Dataset io::take_samples(const Communicator& comm, const Dataset& data, Range wanted) {
  Dataset result = data;
  if (const auto* sparse = std::get_if<SparseRows>(&data.features))
    result.features = take_sparse_rows(comm, *sparse, data.rows(), wanted);
  else
    result.features = comm::take_rows(comm, std::get<HostMatrix<double>>(data.features), wanted);
  if (data.labels)
    result.labels = comm::take_rows(comm, *data.labels, wanted);
  if (data.weights)
    result.weights = comm::take_rows(comm, *data.weights, wanted);
  return result;
}

Samples io::take_samples(const Communicator& comm, Samples samples, Range wanted) {
  if (samples.sparse_features)
    samples.sparse_features =
        take_sparse_rows(comm, *samples.sparse_features, samples.rows(), wanted);
  else
    samples.features = comm::take_rows(comm, samples.features, wanted);
  samples.labels = comm::take_rows(comm, samples.labels, wanted);
  if (!samples.exact.features.empty())
    samples.exact.values = comm::take_rows(comm, samples.exact.values, wanted);
  if (samples.weights)
    samples.weights = comm::take_rows(comm, *samples.weights, wanted);
  return samples;
}

SparseRows io::transposed(const SparseRows& rows) {
  const std::int64_t count = std::max<std::int64_t>(0, rows_of(rows));
  KOKKOS_EXPECTS(count <= most_features);
  const auto entries = static_cast<std::int64_t>(rows.values.size());
  SparseRows result{count, HostVector<std::int64_t>("talus::io::offsets", rows.columns + 1),
                    comm::allocate_rows_like(rows.indices, entries),
                    comm::allocate_rows_like(rows.values, entries)};
  const std::span offsets(result.offsets.data(), result.offsets.size());
  for (const std::int32_t column : elements_of(rows.indices))
    ++offsets[column + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<std::int64_t> next(offsets.begin(), offsets.end());
  for_each_value(rows, {0, count}, [&](std::int64_t row, std::int64_t column, double value) {
    result.indices(next[column]) = static_cast<std::int32_t>(row);
    result.values(next[column]++) = value;
  });
  return result;
}

} // namespace talus
