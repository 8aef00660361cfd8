#include "io/formats/matrix_market.hpp"

#include "core/kokkos/host_threads.hpp"
#include "io/text/line_reader.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

namespace talus::io {
namespace {

enum class Symmetry : std::uint8_t { general, symmetric, skew };

/// The banner and the size line of a Matrix Market file.
struct Header {
  std::string kind; ///< as in "coordinate real general"
  bool array = false;
  bool pattern = false;
  Symmetry symmetry = Symmetry::general;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t stored_entries = 0;
  TextPosition body;
};

/// The position of `word` among `known`.
int choose(std::string_view what, std::string_view word,
           std::initializer_list<std::string_view> known) {
  const auto* found = std::ranges::find(known, word);
  if (found == known.end())
    throw LineError(fmt::format("the Matrix Market {} {} is not supported; expected {}", what,
                                shown(word), fmt::join(known, " or ")));
  return static_cast<int>(found - known.begin());
}

void parse_banner(std::string_view line, Header& header) {
  const std::string banner = fold_case(line);
  FieldSplitter splitter;
  const auto words = splitter.split(banner);
  if (words.size() != 5 || (words[0] != "%%matrixmarket" && words[0] != "%matrixmarket"))
    throw LineError(
        fmt::format("expected a banner like '%%MatrixMarket matrix coordinate real general', but "
                    "found {}",
                    shown(line)));
  choose("object", words[1], {"matrix"});
  header.array = choose("format", words[2], {"coordinate", "array"}) == 1;
  header.pattern =
      choose("field", words[3], {"pattern", "real", "double", "integer", "unsigned-integer"}) == 0;
  constexpr std::array symmetries{Symmetry::general, Symmetry::symmetric, Symmetry::skew,
                                  Symmetry::symmetric};
  header.symmetry = symmetries.at(
      choose("symmetry", words[4], {"general", "symmetric", "skew-symmetric", "hermitian"}));
  if (header.array && header.pattern)
    throw LineError("an array cannot have the field 'pattern'");
  header.kind = fmt::format("{}", fmt::join(words.subspan(2), " "));
}

std::int64_t parse_size(std::string_view field, std::string_view what, std::int64_t limit) {
  const std::int64_t size = to_integer(field).value_or(-1);
  if (size < 0 || size > limit)
    throw LineError(
        fmt::format("the number of {} must be from 0 to {}, but is {}", what, limit, shown(field)));
  return size;
}

void parse_sizes(std::string_view line, Header& header) {
  constexpr std::int64_t most_entries = std::int64_t{1} << 60;
  FieldSplitter splitter;
  const auto fields = splitter.split(line);
  if (fields.size() != (header.array ? 2 : 3))
    throw LineError(fmt::format("expected the numbers of rows{}, but found {}",
                                header.array ? " and columns" : ", columns and entries",
                                shown(line)));
  const std::int64_t m = header.rows = parse_size(fields[0], "rows", most_indices);
  const std::int64_t n = header.columns = parse_size(fields[1], "columns", most_indices);
  if (header.symmetry != Symmetry::general && m != n)
    throw LineError(fmt::format("a symmetric matrix must be square, but this is {} x {}", m, n));
  if (!header.array)
    header.stored_entries = parse_size(fields[2], "entries", most_entries);
  else if (n > 0 && m > most_entries / n)
    throw LineError(fmt::format("an array of {} x {} is too large", m, n));
  else if (header.symmetry == Symmetry::general)
    header.stored_entries = m * n;
  else
    header.stored_entries = n * (header.symmetry == Symmetry::skew ? n - 1 : n + 1) / 2;
}

/// Whether `line` is neither blank nor a comment.
bool has_content(std::string_view line) {
  line = skip_blanks(line);
  return !line.empty() && line[0] != '%';
}

Header read_header(const TextFile& file) {
  Header header;
  bool complete = false;
  header.body = scan_head(file, [&](std::string_view line, TextPosition) {
    if (header.kind.empty() && !skip_blanks(line).empty()) {
      parse_banner(line, header);
    } else if (has_content(line)) {
      parse_sizes(line, header);
      complete = true;
    }
    return !complete;
  });
  if (!complete)
    file.fail(header.body.lines_before + 1, "the file is truncated: it ends before the size line");
  return header;
}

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
  std::string text = fold_case(field);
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

} // namespace

bool is_matrix_market(const TextFile& file) {
  bool has_banner = false;
  bool first = true;
  scan_head(file, [&](std::string_view line, TextPosition) {
    const std::string text = fold_case(skip_blanks(line));
    if (!text.starts_with('%'))
      return text.empty();
    has_banner = std::exchange(first, false)
                     ? text.find("matrixmarket") != std::string::npos ||
                           text.find("matrix coordinate") != std::string::npos
                     : text.starts_with("%%matrixmarket");
    return !has_banner;
  });
  std::filesystem::path name = fold_case(file.path());
  const std::string extension = (name.extension() == ".gz" ? name.stem() : name).extension();
  return has_banner || extension == ".mtx" || extension == ".mmc" || extension == ".mma";
}

SparseMatrix read_matrix_market(const Communicator& comm, const TextFile& file) {
  Header header;
  comm.agree([&] { header = read_header(file); });
  const Decimal decimal = file.options().decimal.value_or(Decimal::point);
  std::vector<EntryList> parts(host_threads());
  parse_in_parallel(comm, file, header.body, [&](int thread, LineReader& reader) {
    EntryList entries;
    FieldSplitter splitter;
    for (std::string_view line; reader.next(line);)
      if (has_content(line))
        entries.push_back(parse_entry(splitter.split(line), header, decimal));
    parts[thread] = std::move(entries);
  });

  SparseMatrix data{"matrix-market", header.kind, header.rows, header.columns, 1};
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
  return data;
}

} // namespace talus::io
