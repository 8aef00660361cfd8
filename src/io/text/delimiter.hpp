#pragma once

#include "io/text/header.hpp"
#include "io/text/line_reader.hpp"

namespace talus::io {

/// The first lines of a file, as one syntax cuts them.
struct TextSample {
  struct Line {
    TextPosition position;
    TextPosition next;
  };

  Syntax syntax;
  /// Of those that say something, and start with no comment sign. A faulty line has none.
  std::vector<Fields> rows = {};
  std::vector<Line> lines = {};
  /// Those with such a sign above the first row.
  std::vector<std::pair<Line, std::string>> above = {};
  std::size_t width = 0;   ///< that most rows have
  std::size_t faults = 0;  ///< rows with broken quotes, below the first that fits
  std::size_t fitting = 0; ///< rows of that width
  std::size_t leading = 0; ///< rows before the first of those
  std::size_t quoted = 0;  ///< rows with a quoted field
  std::size_t numbers = 0; ///< in the first rows
  Fields words = {};       ///< their other fields, unless they are quoted

  bool fits(const Fields& row) const;

  /// Whether the file could be one that quotes nothing, though its syntax was not given so.
  bool may_lack_quoting() const;
};

/// Checks each syntax that the file's options allow against all sampled lines. Throws if several
/// fit and disagree. If none fits, it returns the closest, under which reading will name the fault.
/// On this rank alone.
TextSample prove_syntax(const TextFile& file);

/// Without the empty fields at the end.
std::size_t used_width(std::span<const std::string> fields);

/// What a database prints around the result of a query: a rule, or "(12 rows)".
bool is_decoration(std::string_view line);

/// As in "tabs" or "';'".
std::string delimiter_name(const std::string& delimiter);

} // namespace talus::io
