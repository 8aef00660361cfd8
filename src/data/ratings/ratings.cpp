#include <talus/io/ratings.hpp>

#include "core/kokkos/allocate.hpp"
#include "data/ratings/repeats.hpp"
#include "io/text/dictionary.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace talus {
namespace {

using namespace data;
using namespace io;

/// Takes entry n from `slots(n)` and `values`. If no rank has values, they are pairs alone.
/// Collective.
template <class Slots>
RatingsData given_entries(const Communicator& comm, std::size_t rows, std::size_t columns,
                          std::span<const double> values, Slots slots) {
  RatingsData data;
  data.source = "the ratings";
  data.format = "views";
  data.has_values =
      comm.sum(std::ssize(values)) > 0 || comm.sum(static_cast<std::int64_t>(rows)) == 0;
  comm.agree([&] {
    if (rows != columns || (data.has_values && rows != values.size()))
      throw Error(fmt::format("rank {} gave {} row indices, {} column indices and {} values",
                              comm.rank(), rows, columns, values.size()));
    for (std::size_t n = 0; n < rows; ++n) {
      const auto [row, column] = slots(n);
      const double value = data.has_values ? values[n] : 0;
      if (!std::isfinite(value))
        throw Error(fmt::format("entry {} of rank {} is not finite", n, comm.rank()));
      data.entries.push_back({row, column, value});
    }
  });
  return data;
}

} // namespace

Ratings::Ratings(const Context& context, std::int64_t rows, std::int64_t columns,
                 const Vector<const std::int64_t>& row_indices,
                 const Vector<const std::int64_t>& column_indices,
                 const Vector<const double>& values)
    : Ratings(from_indices(context, rows, columns, copy_to_host(context.space(), row_indices),
                           copy_to_host(context.space(), column_indices),
                           copy_to_host(context.space(), values))) {}

Ratings Ratings::from_indices(const Context& context, std::int64_t rows, std::int64_t columns,
                              std::span<const std::int64_t> row_indices,
                              std::span<const std::int64_t> column_indices,
                              std::span<const double> values, Repeats repeats) {
  const Communicator& comm = communicator_of(context);
  comm.require_same("the shape of the ratings", fmt::format("{} x {}", rows, columns));
  if (std::min(rows, columns) < 0 || std::max(rows, columns) > most_indices)
    throw Error(fmt::format("rows and columns must be from 0 to {}", most_indices));
  RatingsData data =
      given_entries(comm, row_indices.size(), column_indices.size(), values, [&](std::size_t n) {
        const std::int64_t i = row_indices[n];
        const std::int64_t j = column_indices[n];
        if (i < 0 || i >= rows || j < 0 || j >= columns)
          throw Error(fmt::format("entry {} of rank {} is at ({}, {}), outside the {} x {} matrix",
                                  n, comm.rank(), i, j, rows, columns));
        return std::pair(static_cast<Index>(i), static_cast<Index>(j));
      });
  number_axes(data, rows, columns, 0);
  return finish_ratings(comm, std::move(data), repeats);
}

Ratings Ratings::from_ids(const Context& context, std::span<const std::string> row_ids,
                          std::span<const std::string> column_ids, std::span<const double> values,
                          Repeats repeats) {
  const Communicator& comm = communicator_of(context);
  Dictionary rows;
  Dictionary columns;
  RatingsData data =
      given_entries(comm, row_ids.size(), column_ids.size(), values, [&](std::size_t n) {
        if (row_ids[n].empty() || column_ids[n].empty())
          throw Error(fmt::format("entry {} of rank {} has an empty id", n, comm.rank()));
        return std::pair(rows.add(row_ids[n]), columns.add(column_ids[n]));
      });
  data.rows = named_axis(comm, std::move(rows).take_names());
  data.columns = named_axis(comm, std::move(columns).take_names());
  return finish_ratings(comm, std::move(data), repeats);
}

Ratings::Ratings(std::unique_ptr<RatingsData> data) : data_(std::move(data)) {}
Ratings::Ratings(Ratings&&) noexcept = default;
Ratings& Ratings::operator=(Ratings&&) noexcept = default;
Ratings::~Ratings() = default;

RatingsData& Ratings::data() const {
  if (!data_)
    throw Error("these ratings have been moved from");
  return *data_;
}

RatingsSummary Ratings::summary() const {
  const RatingsData& own = data();
  return {.format = own.format,
          .layout = own.layout,
          .rows = own.rows.ids.count(),
          .columns = own.columns.ids.count(),
          .entries = own.statistics.count,
          .has_values = own.has_values,
          .sum = own.statistics.sum,
          .mean = own.statistics.mean,
          .deviation = own.statistics.deviation,
          .minimum = own.statistics.minimum,
          .maximum = own.statistics.maximum,
          .notes = own.notes,
          .headings = own.headings};
}

Ratings Ratings::copy(const Context& context) const {
  return Ratings(std::make_unique<RatingsData>(copy_of(communicator_of(context), data())));
}

Ratings data::finish_ratings(const Communicator& comm, RatingsData data, Repeats rule) {
  if (const std::int64_t count = rule == Repeats::keep ? 0 : resolve_repeats(comm, data, rule);
      count > 0)
    data.notes.push_back(describe_repeats(data.source, count, rule));
  data.statistics = describe_values(comm, data.entries);
  return Ratings(std::make_unique<RatingsData>(std::move(data)));
}

} // namespace talus
