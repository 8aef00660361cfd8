#include <talus/io/ratings.hpp>

#include "core/kokkos/kokkos_compat.hpp"
#include "io/formats/binary_files.hpp"
#include "io/formats/delimited.hpp"
#include "io/formats/libsvm.hpp"
#include "io/formats/matrix_market.hpp"
#include "io/formats/readers.hpp"
#include "io/output/record_output.hpp"
#include "io/ratings/repeats.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace talus {
namespace {

using namespace io;

template <class T>
HostVector<T> copy_to_host(const ExecutionSpace& space, const Vector<const T>& view) {
  HostVector<T> copy("talus::io::given_entries", view.size());
  Kokkos::deep_copy(space, copy, view);
  fence(space);
  return copy;
}

Ratings finished(const Communicator& comm, RatingsData data, const std::string& path,
                 const ReadOptions& options) {
  const Repeats rule = options.repeats;
  data.source = path;
  if (!options.columns.empty() && data.format != "delimited")
    data.notes.push_back(
        fmt::format("{}: `.columns` is for delimited text, and has no effect on this file", path));
  if (const std::int64_t count = rule == Repeats::keep ? 0 : resolve_repeats(comm, data, rule);
      count > 0)
    data.notes.push_back(describe_repeats(path, count, rule));
  data.statistics = describe_values(comm, data.entries);
  return Ratings(std::make_unique<RatingsData>(std::move(data)));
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
          .maximum = own.statistics.maximum,
          .notes = own.notes};
}

Ratings Ratings::copy(const Context& context) const {
  const Communicator& comm = communicator_of(context);
  EntryList entries;
  comm.agree(
      [&] { data().entries.for_each([&](const Entry& entry) { entries.push_back(entry); }); });
  return Ratings(std::make_unique<RatingsData>(with_entries(comm, data(), std::move(entries))));
}

Ratings io::read_text_ratings(const Communicator& comm, const TextFile& file,
                              const ReadOptions& options) {
  bool matrix_market = false;
  comm.agree([&] {
    matrix_market = is_matrix_market(file);
    if (!matrix_market && options.columns.empty() && is_libsvm(file) &&
        options.text.delimiter.empty())
      throw Error(fmt::format("{}: this looks like LIBSVM, which holds samples and not ratings; if "
                              "it is not, give `.delimiter`",
                              file.path()));
  });
  return finished(
      comm, matrix_market ? read_matrix_market(comm, file) : read_delimited(comm, file, options),
      file.path(), options);
}

Ratings read_ratings(const Context& context, const std::string& path, const ReadOptions& options) {
  const Communicator& comm = communicator_of(context);
  if (binary_format_of(comm, path).empty())
    return read_text_ratings(comm, TextFile(comm, path, options.text), options);
  return finished(comm, read_binary_ratings(comm, path), path, options);
}

void io::write_predictions(const Context& context, const std::string& path, const Ratings& pairs,
                           const HostVector<const double>& predictions, TableFormat format) {
  const Communicator& comm = communicator_of(context);
  const RatingsData& data = data_of(pairs);
  comm.agree([&] {
    if (std::cmp_not_equal(predictions.size(), data.entries.size()))
      throw Error(fmt::format("rank {} has {} pairs but {} predictions", comm.rank(),
                              data.entries.size(), predictions.size()));
  });
  const auto rows = data.rows.ids.names_of(comm, data.rows.index_of_slot);
  const auto columns = data.columns.ids.names_of(comm, data.columns.index_of_slot);

  RecordOutput output(comm, path, format, {"row", "column", "prediction"});
  int next_piece = 0;
  std::span<const Entry> rest;
  output.append(data.entries.size(), [&](std::int64_t i, RecordOutput::Line& line) {
    if (rest.empty())
      rest = data.entries.piece(next_piece++);
    line.text(rows[rest.front().row]).text(columns[rest.front().column]).number(predictions(i));
    rest = rest.subspan(1);
  });
  output.commit();
}

} // namespace talus
