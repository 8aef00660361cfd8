#include "core/kokkos/host_threads.hpp"
#include "io/formats/matrix_market_header.hpp"
#include "io/formats/source.hpp"
#include "io/text/fields.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <utility>

namespace talus::io {
namespace {

using Header = MatrixMarketHeader;

Index parse_index(std::string_view field, std::string_view what, std::int64_t count) {
  const std::int64_t number = to_integer(field).value_or(0);
  if (number < 1 || number > count)
    throw LineError(
        fmt::format("the {} index must be from 1 to {}, but is {}", what, count, shown(field)));
  return static_cast<Index>(number - 1);
}

/// Fortran writes 1.5D+03.
double parse_value(std::string_view field, Decimal decimal) {
  if (std::ranges::none_of(field, [](char c) { return c == 'D' || c == 'd'; }))
    return to_finite(field, decimal);
  std::string text = lowercase(field);
  std::ranges::replace(text, 'd', 'e');
  return to_finite(to_number(text) ? std::string_view(text) : field, decimal);
}

/// An array's entries get their places later, when it is known how many came before.
Entry parse_entry(std::span<const std::string_view> fields, const Header& header, Decimal decimal) {
  const std::size_t expected = (header.array ? 0 : 2) + (header.pattern ? 0 : 1);
  if (fields.size() != expected)
    throw LineError(fmt::format("expected {} field{}, but found {}", expected,
                                expected == 1 ? "" : "s", fields.size()));
  if (header.array)
    return {0, 0, parse_value(fields[0], decimal)};
  const Entry entry{parse_index(fields[0], "row", header.rows),
                    parse_index(fields[1], "column", header.columns),
                    header.pattern ? 1 : parse_value(fields[2], decimal)};
  if (header.symmetry == Symmetry::skew && entry.row == entry.column && entry.value != 0)
    throw LineError("the diagonal of a skew-symmetric matrix must be zero");
  return entry;
}

/// An array is stored column by column; a symmetric one from the diagonal, or below it, down.
void place_array_entries(EntryList& entries, std::int64_t entries_before, const Header& header) {
  const auto top = [&](std::int64_t column) -> std::int64_t {
    if (header.symmetry == Symmetry::general)
      return 0;
    return header.symmetry == Symmetry::skew ? column + 1 : column;
  };
  std::int64_t column = 0;
  std::int64_t below_top = entries_before;
  for (int piece = 0; piece < entries.pieces(); ++piece)
    for (Entry& entry : entries.piece(piece)) {
      for (; top(column) + below_top >= header.rows; ++column)
        below_top -= header.rows - top(column);
      entry.row = static_cast<Index>(top(column) + below_top++);
      entry.column = static_cast<Index>(column);
    }
}

EntryList with_mirror_images(EntryList stored, Symmetry symmetry) {
  EntryList all;
  for (int piece = 0; piece < stored.pieces(); ++piece) {
    for (const Entry& entry : stored.piece(piece)) {
      all.push_back(entry);
      if (entry.row != entry.column)
        all.push_back(
            {entry.column, entry.row, symmetry == Symmetry::skew ? -entry.value : entry.value});
    }
    stored.free_piece(piece);
  }
  return all;
}

bool is_matrix_market(const TextFile& file) {
  bool has_banner = false;
  bool first = true;
  scan_head(file, [&](std::string_view line, TextPosition) {
    const std::string text = lowercase(skip_blanks(line));
    if (!text.starts_with('%'))
      return text.empty();
    has_banner = std::exchange(first, false)
                     ? text.find("matrixmarket") != std::string::npos ||
                           text.find("matrix coordinate") != std::string::npos
                     : text.starts_with("%%matrixmarket");
    return !has_banner;
  });
  std::filesystem::path name = lowercase(file.path());
  const std::string extension = (name.extension() == ".gz" ? name.stem() : name).extension();
  return has_banner || extension == ".mtx" || extension == ".mmc" || extension == ".mma";
}

/// Reads a real matrix in coordinate or array form, and expands its symmetry.
RatingsData read_matrix_market(const Source& source, const ReadOptions& /*options*/) {
  const Communicator& comm = source.comm();
  const TextFile& file = source.text();
  Header header;
  comm.agree([&] { header = read_matrix_market_header(file); });
  const Decimal decimal = file.options().decimal.value_or(Decimal::point);
  std::vector<EntryList> parts(host_threads());
  parse_in_parallel(comm, file, header.body, [&](int thread, LineReader& reader) {
    EntryList entries;
    FieldSplitter splitter(" ");
    for (std::string_view line; reader.next(line);)
      if (has_matrix_market_content(line))
        entries.push_back(parse_entry(splitter.split(line), header, decimal));
    parts[thread] = std::move(entries);
  });

  RatingsData data;
  data.format = "matrix-market";
  data.layout = header.kind;
  for (EntryList& part : parts)
    data.entries.splice(std::move(part));
  if (const std::int64_t found = comm.sum(data.entries.size()); found != header.stored_entries)
    file.fail(header.body.lines_before,
              fmt::format("the size line declares {} entries, but the file holds {}{}",
                          header.stored_entries, found,
                          found < header.stored_entries ? "; it may be truncated" : ""));
  if (header.array)
    place_array_entries(data.entries, comm.sum_before(data.entries.size()), header);
  if (header.symmetry != Symmetry::general)
    data.entries = with_mirror_images(std::move(data.entries), header.symmetry);
  number_axes(data, header.rows, header.columns, 1);
  return data;
}

Table read_matrix_rows(const Source& source, const TableOptions& /*options*/) {
  return rows_as_samples(source, read_matrix_market(source, {}));
}

} // namespace

const Format matrix_market_format{.description = "Matrix Market",
                                  .recognises = has_text_that<is_matrix_market>,
                                  .read_ratings = read_matrix_market,
                                  .read_table = read_matrix_rows,
                                  .suggests_ratings = always};

} // namespace talus::io
