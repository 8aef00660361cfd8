#include <talus/io/ratings.hpp>

#include "core/kokkos_compat.hpp"
#include "io/delimited.hpp"
#include "io/fields.hpp"
#include "io/matrix_market.hpp"
#include "io/ratings_data.hpp"
#include "io/text_output.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace talus {
namespace {

using namespace detail;

template <class T>
HostVector<T> copy_to_host(const ExecutionSpace& space, const Vector<const T>& view) {
  HostVector<T> copy("talus::io::given_entries", view.size());
  Kokkos::deep_copy(space, copy, view);
  fence(space);
  return copy;
}

} // namespace

Ratings::Ratings(const Context& context, std::int64_t rows, std::int64_t columns,
                 const Vector<const std::int64_t>& row_indices,
                 const Vector<const std::int64_t>& column_indices,
                 const Vector<const double>& values)
    : data_(std::make_unique<RatingsData>()) {
  const Communicator& comm = communicator_of(context);
  comm.require_same("the shape of the ratings", fmt::format("{} x {}", rows, columns));
  comm.agree([&] {
    if (std::min(rows, columns) < 0 || std::max(rows, columns) > most_indices)
      throw Error(fmt::format("rows and columns must be from 0 to {}", most_indices));
    if (row_indices.size() != values.size() || column_indices.size() != values.size())
      throw Error(fmt::format("rank {} gave {} row indices, {} column indices and {} values",
                              comm.rank(), row_indices.size(), column_indices.size(),
                              values.size()));
    const auto i = copy_to_host(context.space(), row_indices);
    const auto j = copy_to_host(context.space(), column_indices);
    const auto x = copy_to_host(context.space(), values);
    for (std::size_t n = 0; n < x.size(); ++n) {
      if (i(n) < 0 || i(n) >= rows || j(n) < 0 || j(n) >= columns)
        throw Error(fmt::format("entry {} of rank {} is at ({}, {}), outside the {} x {} matrix", n,
                                comm.rank(), i(n), j(n), rows, columns));
      if (!std::isfinite(x(n)))
        throw Error(fmt::format("entry {} of rank {} is not finite", n, comm.rank()));
      data_->entries.push_back({static_cast<Index>(i(n)), static_cast<Index>(j(n)), x(n)});
    }
  });
  data_->source = "the ratings";
  data_->format = "views";
  number_axes(*data_, rows, columns, 0);
  data_->statistics = describe_values(comm, data_->entries);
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
          .maximum = own.statistics.maximum};
}

Ratings read_ratings(const Context& context, const std::string& path, const ReadOptions& options) {
  const Communicator& comm = communicator_of(context);
  std::unique_ptr<TextFile> file;
  bool matrix_market = false;
  comm.agree([&] {
    file = std::make_unique<TextFile>(path);
    matrix_market = is_matrix_market(*file);
  });
  comm.require_same(fmt::format("the size of {}", path), std::to_string(file->size()));
  auto data = std::make_unique<RatingsData>(matrix_market ? read_matrix_market(comm, *file)
                                                          : read_delimited(comm, *file, options));
  data->source = path;
  data->statistics = describe_values(comm, data->entries);
  return Ratings(std::move(data));
}

void write_predictions(const Context& context, const std::string& path, const Ratings& pairs,
                       const HostVector<const double>& predictions) {
  const Communicator& comm = communicator_of(context);
  const RatingsData& data = data_of(pairs);
  comm.agree([&] {
    if (std::cmp_not_equal(predictions.size(), data.entries.size()))
      throw Error(fmt::format("rank {} has {} pairs but {} predictions", comm.rank(),
                              data.entries.size(), predictions.size()));
  });
  const auto rows = data.rows.ids.names_of(comm, data.rows.index_of_slot);
  const auto columns = data.columns.ids.names_of(comm, data.columns.index_of_slot);

  TextOutput output(comm, path);
  output.append("row,column,prediction\n");
  int next_piece = 0;
  std::span<const Entry> rest;
  output.append_items(data.entries.size(), [&](std::int64_t i, std::string& text) {
    if (rest.empty())
      rest = data.entries.piece(next_piece++);
    append_csv_field(text, rows[rest.front().row]);
    text += ',';
    append_csv_field(text, columns[rest.front().column]);
    fmt::format_to(std::back_inserter(text), ",{}\n", predictions(i));
    rest = rest.subspan(1);
  });
  output.commit();
}

} // namespace talus
