#include "io/features/dataset_rows.hpp"

#include "comm/slices.hpp"
#include "io/features/row_list.hpp"
#include "io/text/fields.hpp"

#include <talus/io/inspect.hpp>

#include <fmt/format.h>

#include <cmath>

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

const HostVector<double>& labels_of(const Dataset& data) {
  if (!data.labels)
    throw Error(
        fmt::format("{}: there are no labels; give their file, as in `.labels_path`", data.source));
  return *data.labels;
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
  return result;
}

void io::require_consistent(const Communicator& comm, const Dataset& data) {
  comm.agree([&] {
    if (const auto* sparse = std::get_if<SparseRows>(&data.features))
      require_well_formed(*sparse, data.source);
    if (data.columns() < 0 || data.columns() > most_features)
      throw Error(fmt::format("{}: there are {} features; the limit is {}", data.source,
                              data.columns(), most_features));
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
  comm.require_same("the shape of " + data.source,
                    fmt::format("{} {} columns, {}", data.columns(),
                                data.features.index() == 0 ? "dense" : "sparse",
                                data.labels
                                    ? fmt::format("labels with {} names", data.label_names.size())
                                    : "no labels"));
}

Dataset io::take_samples(const Communicator& comm, const Dataset& data, Range wanted) {
  Dataset result = data;
  if (const auto* sparse = std::get_if<SparseRows>(&data.features))
    result.features = take_sparse_rows(comm, *sparse, data.rows(), wanted);
  else
    result.features = comm::take_rows(comm, std::get<HostMatrix<double>>(data.features), wanted);
  if (data.labels)
    result.labels = comm::take_rows(comm, *data.labels, wanted);
  return result;
}

std::string io::label_name(const Dataset& data, double label) {
  return data.label_names.empty() ? fmt::to_string(label + 0.0) // no -0
                                  : data.label_names[static_cast<std::size_t>(label)];
}

ClassNames io::two_classes(const Communicator& comm, const Dataset& data) {
  struct Sighting {
    double label = 0;
    std::int64_t row = -1; ///< none
  };
  const HostVector<double>& labels = labels_of(data);
  const std::int64_t first = comm.sum_before(data.rows());
  std::array<Sighting, 3> earliest;
  const auto note = [&](Sighting sighting) {
    Sighting* place = std::ranges::find_if(
        earliest, [&](const Sighting& s) { return s.row < 0 || s.label == sighting.label; });
    if (place != earliest.end() && place->row < 0)
      *place = sighting;
  };
  for (std::int64_t i = 0; i < data.rows(); ++i)
    note({labels(i), first + i});
  const auto all = comm.allgather(std::exchange(earliest, {}));
  for (const auto& sightings : all)
    std::ranges::for_each(sightings, note);

  const auto name = [&](int i) { return label_name(data, earliest.at(i).label); };
  if (earliest[0].row < 0)
    throw Error(fmt::format("{}: there are no samples", data.source));
  if (earliest[1].row < 0)
    throw Error(
        fmt::format("{}: every label is {}, but two classes are needed; see also `.label_column`",
                    data.source, shown(name(0))));
  if (earliest[2].row >= 0)
    throw Error(fmt::format(
        "{}: sample {} has a third label, {}, after {} and {}, but two classes are "
        "needed; `talus mlp` takes any number; see also `.label_column` and `.header`",
        data.source, earliest[2].row + 1, shown(name(2)), shown(name(0)), shown(name(1))));
  return earliest[0].label < earliest[1].label ? ClassNames{name(0), name(1)}
                                               : ClassNames{name(1), name(0)};
}

Dataset io::with_signs(const Communicator& comm, Dataset data, const ClassNames& classes) {
  const HostVector<double> labels = labels_of(data);
  const auto label_of = [&](const std::string& name) {
    const auto& names = data.label_names;
    return names.empty() ? to_number(name).value_or(NAN)
                         : static_cast<double>(std::ranges::find(names, name) - names.begin());
  };
  const double negative = label_of(classes[0]);
  const double positive = label_of(classes[1]);
  const std::int64_t first = comm.sum_before(data.rows());
  comm.agree([&] {
    const auto signs = allocate<HostVector<double>>("talus::io::signs", data.rows());
    for (std::int64_t i = 0; i < data.rows(); ++i) {
      if (labels(i) != negative && labels(i) != positive)
        throw Error(fmt::format("{}: sample {} has the label {}, but training had {} and {}",
                                data.source, first + i + 1, shown(label_name(data, labels(i))),
                                shown(classes[0]), shown(classes[1])));
      signs(i) = labels(i) == positive ? 1 : -1;
    }
    data.labels = signs;
  });
  data.label_names.clear();
  return data;
}

} // namespace talus
