#include "io/formats/matrix_market_header.hpp"

#include "io/ratings/entries.hpp"
#include "io/text/fields.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace talus::io {
namespace {

/// The position of `word` among `known`.
int choose(std::string_view what, std::string_view word,
           std::initializer_list<std::string_view> known) {
  const auto* found = std::ranges::find(known, word);
  if (found == known.end())
    throw LineError(fmt::format("the Matrix Market {} {} is not supported; expected {}", what,
                                shown(word), fmt::join(known, " or ")));
  return static_cast<int>(found - known.begin());
}

void parse_banner(std::string_view line, MatrixMarketHeader& header) {
  const std::string banner = lowercase(line);
  FieldSplitter splitter(" ");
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

void parse_sizes(std::string_view line, MatrixMarketHeader& header) {
  constexpr std::int64_t most_entries = std::int64_t{1} << 60;
  FieldSplitter splitter(" ");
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

} // namespace

bool has_matrix_market_content(std::string_view line) {
  line = skip_blanks(line);
  return !line.empty() && line[0] != '%';
}

MatrixMarketHeader read_matrix_market_header(const TextFile& file) {
  MatrixMarketHeader header;
  bool complete = false;
  header.body = scan_head(file, [&](std::string_view line, TextPosition) {
    if (header.kind.empty() && !skip_blanks(line).empty()) {
      parse_banner(line, header);
    } else if (has_matrix_market_content(line)) {
      parse_sizes(line, header);
      complete = true;
    }
    return !complete;
  });
  if (!complete)
    file.fail(header.body.lines_before + 1, "the file is truncated: it ends before the size line");
  return header;
}

} // namespace talus::io
