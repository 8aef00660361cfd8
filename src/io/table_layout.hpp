#pragma once

#include "io/text_file.hpp"

#include <talus/io/read_options.hpp>

#include <string>
#include <vector>

namespace talus::detail {

/// How the lines of a delimited file are built.
struct TableLayout {
  std::string delimiter;
  std::vector<std::string> header; ///< empty if there is none
  std::size_t fields = 0;          ///< on every line
  /// Which fields hold the row id, the column id and, if there is one, the value.
  std::vector<std::size_t> chosen;
  TextPosition body;

  bool has_values() const { return chosen.size() == 3; }
  std::string describe() const;
  /// Throws a LineError unless a line with `count` fields fits.
  void require_fields(std::size_t count) const;
};

/// The first line of delimited text that is neither empty nor a comment.
struct TableHead {
  std::string delimiter;
  std::vector<std::string> fields;
  std::string second_line;
  TextPosition first_line;
  TextPosition after_first_line;
  /// The last line above it that starts with a comment sign and has as many fields, without the
  /// sign.
  std::vector<std::string> commented_fields = {};
  /// The first such line, or else `first_line`.
  TextPosition first_fitting_line = {};
};

/// Detects the delimiter, unless one is given. On this rank alone.
TableHead read_table_head(const TextFile& file, const std::string& delimiter);

/// The field that `column` means: a number from 1, or a name in the header, in any letter case.
std::size_t locate_column(const TextFile& file, const TableLayout& layout,
                          const std::string& column);

/// Works out the layout from the first lines and from `options`. On this rank alone.
TableLayout detect_layout(const TextFile& file, const ReadOptions& options);

/// Whether `line` starts with # or %, and then a space or the same sign. An id may start with
/// either.
bool is_comment(std::string_view line);

/// Whether there are only empty fields, as in a spreadsheet's empty row.
bool is_empty_row(std::span<const std::string_view> fields);

} // namespace talus::detail
