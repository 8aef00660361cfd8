#include "data/samples/sample_table.hpp"

#include "comm/slices.hpp"

#include <fmt/format.h>

namespace talus {

using namespace data;

namespace {

/// The members that all three forms have under one name.
template <class From, class To>
void copy_common(const From& from, To& to) {
  const auto common = [](auto& x) {
    return std::tie(x.weights, x.label_names, x.open_ended, x.source, x.format, x.layout, x.notes,
                    x.encoding, x.origin);
  };
  common(to) = common(from);
}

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

SparseRows take_sparse_rows(const Communicator& comm, const SparseRows& own, std::int64_t own_rows,
                            Range wanted) {
  const std::int64_t first_entry = comm.sum_before(static_cast<std::int64_t>(own.indices.size()));
  auto bounds = allocate<HostMatrix<std::int64_t>>("talus::data::bounds", own_rows, 2);
  for (std::int64_t i = 0; i < own_rows; ++i)
    for (const int side : {0, 1})
      bounds(i, side) = first_entry + own.offsets(i + side);
  bounds = comm::take_rows(comm, bounds, wanted);
  const Range entries =
      wanted.size() == 0 ? Range{} : Range{bounds(0, 0), bounds(wanted.size() - 1, 1)};
  const HostVector<std::int64_t> offsets("talus::data::offsets", wanted.size() + 1);
  for (std::int64_t i = 0; i < wanted.size(); ++i)
    offsets(i + 1) = bounds(i, 1) - entries.begin;
  return {own.columns, offsets, comm::take_rows(comm, own.indices, entries),
          comm::take_rows(comm, own.values, entries)};
}

SparseRows pick_sparse_rows(const SparseRows& from, const std::vector<std::int64_t>& rows) {
  const HostVector<std::int64_t> offsets("talus::data::offsets", rows.size() + 1);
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

/// Replaces each View that has a row for each sample.
template <class Dense, class Sparse>
void change_rows(SampleTable& table, Dense dense, Sparse sparse) {
  if (auto* rows = std::get_if<SparseRows>(&table.features))
    *rows = sparse(*rows);
  else
    table.features = table.features.index() == 0 ? Features(dense(std::get<0>(table.features)))
                                                 : Features(dense(std::get<1>(table.features)));
  table.labels = table.has_labels() ? dense(table.labels)
                                    : HostMatrix<double>("talus::data::labels", table.rows(), 0);
  if (table.weights)
    table.weights = dense(*table.weights);
  if (!table.exact.features.empty())
    table.exact.values = dense(table.exact.values);
  if (table.derivatives.extent(1) > 0)
    table.derivatives = dense(table.derivatives);
}

void require_fitting_views(const SampleTable& table) {
  const auto require = [&](bool holds, const std::string& cause) {
    if (!holds)
      throw Error(fmt::format("{}: {}", table.source, cause));
  };
  const auto require_rows = [&](std::size_t rows, const char* things) {
    require(std::cmp_equal(rows, table.rows()),
            fmt::format("there are {} {} for {} rows", rows, things, table.rows()));
  };
  if (const auto* sparse = std::get_if<SparseRows>(&table.features))
    require_well_formed(*sparse, table.source);
  io::require_few_features(table.source, table.columns());
  if (table.weights) {
    require_rows(table.weights->size(), "weights");
    for (const double weight : elements_of(*table.weights))
      if (!std::isfinite(weight) || weight < 0)
        require(false, fmt::format("a weight is {}, and must be finite and 0 or more", weight));
  }
  if (table.has_labels())
    require_rows(table.labels.extent(0), "labels");
  if (table.derivatives.extent(1) > 0)
    require_rows(table.derivatives.extent(0), "derivatives");
  const auto names = static_cast<double>(table.label_names.size());
  for (const double label : elements_of(table.labels))
    if (!std::isfinite(label) ||
        (names > 0 && (label < 0 || label >= names || label != std::floor(label))))
      require(false, fmt::format("the label {} is not {}", label,
                                 names > 0 ? "the index of a name" : "finite"));
  const auto& [chosen, values] = table.exact;
  require(chosen.empty() || (std::cmp_equal(values.extent(0), table.rows()) &&
                             values.extent(1) == chosen.size() && std::ranges::min(chosen) >= 0 &&
                             std::ranges::max(chosen) < table.columns()),
          "`.exact` does not fit the features");
}

} // namespace

std::int64_t Dataset::rows() const {
  return rows_of(features_of(*this));
}

std::int64_t Dataset::columns() const {
  return columns_of(features_of(*this));
}

std::int64_t Samples::rows() const {
  return rows_of(features_of(*this));
}

std::int64_t Samples::columns() const {
  return columns_of(features_of(*this));
}

SampleTable::SampleTable(const Dataset& data) : features(features_of(data)) {
  copy_common(data, *this);
  if (data.labels) {
    labels = allocate<HostMatrix<double>>("talus::data::labels", data.labels->size(), 1);
    std::ranges::copy(elements_of(*data.labels), labels.data());
  }
}

SampleTable::SampleTable(const Samples& samples)
    : features(features_of(samples)), labels(samples.labels), exact(samples.exact),
      derivatives(samples.derivatives) {
  copy_common(samples, *this);
}

SampleTable::operator Dataset() const {
  if (labels.extent(1) > 1)
    throw Error(fmt::format("{}: a sample needs one label, but there are {} columns of them; "
                            "`talus mlp` takes several with `.label_column` or `.labels_path`",
                            source, labels.extent(1)));
  Dataset data;
  copy_common(*this, data);
  if (const auto* sparse = std::get_if<SparseRows>(&features))
    data.features = *sparse;
  else
    data.features = std::get<HostMatrix<double>>(features);
  if (has_labels())
    std::ranges::copy(
        elements_of(labels),
        data.labels.emplace(allocate<HostVector<double>>("talus::data::labels", labels.size()))
            .data());
  return data;
}

SampleTable::operator Samples() const {
  Samples samples{.features = {}, .labels = labels, .exact = exact, .derivatives = derivatives};
  copy_common(*this, samples);
  if (const auto* sparse = std::get_if<SparseRows>(&features))
    samples.sparse_features = *sparse;
  else
    samples.features = std::get<HostMatrix<float>>(features);
  return samples;
}

Origin& SampleTable::own_origin() {
  const auto own = std::make_shared<Origin>(origin ? *origin : Origin());
  own->rows = rows();
  origin = own;
  return *own;
}

SampleTable data::pick_rows(SampleTable table, const std::vector<std::int64_t>& rows) {
  if (table.origin && table.origin->rows == table.rows())
    table.origin = std::make_shared<const Origin>(table.origin->pick(rows));
  change_rows(
      table, [&](const auto& view) { return comm::gather_rows(view, rows); },
      [&](const SparseRows& sparse) { return pick_sparse_rows(sparse, rows); });
  return table;
}

SampleTable data::take_rows(const Communicator& comm, SampleTable table, Range wanted) {
  change_rows(
      table, [&](const auto& view) { return comm::take_rows(comm, view, wanted); },
      [&](const SparseRows& sparse) {
        return take_sparse_rows(comm, sparse, rows_of(sparse), wanted);
      });
  return table;
}

void data::require_consistent(const Communicator& comm, const SampleTable& table) {
  comm.agree([&] { require_fitting_views(table); });
  comm.require_same(
      "the shape of " + table.source,
      fmt::format("{} {} columns, {} exact; {} of labels, with {} names; {} of derivatives{}",
                  table.columns(),
                  std::holds_alternative<SparseRows>(table.features) ? "sparse" : "dense",
                  table.exact.features.size(), table.labels.extent(1), table.label_names.size(),
                  table.derivatives.extent(1), table.weights ? "; weights" : ""));
}

SampleTable data::without_weightless_rows(const Communicator& comm, SampleTable table) {
  if (!table.weights || comm.sum(std::ranges::count(elements_of(*table.weights), 0)) == 0)
    return table;
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < table.rows(); ++row)
    if ((*table.weights)(row) != 0)
      rows.push_back(row);
  if (comm.sum(std::ssize(rows)) == 0)
    throw Error(fmt::format("{}: the weights add up to 0; see `.weight_column`", table.source));
  comm.agree([&] { table = pick_rows(std::move(table), rows); });
  return table;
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

} // namespace talus
