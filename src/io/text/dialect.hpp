#pragma once

#include "io/text/delimiter.hpp"

namespace talus::io {

/// How a table is written as text.
struct Dialect {
  Syntax syntax;
  bool may_lack_quoting = false; ///< as in TextSample
  /// The fields of every line, apart from empty ones at its end.
  std::size_t width = 0;
  /// Whether the lines differ so much in length that they are no table. There is then no header.
  bool is_ragged = false;
  Fields header = {};         ///< empty if there is none
  bool has_row_names = false; ///< as R writes them: in a first field that the header lacks
  std::optional<Decimal> decimal = std::nullopt; ///< unless no number proves one
  std::int64_t first_line = 1;                   ///< of the header, or else of the first row
  TextPosition body = {};
  std::vector<Fields> first_rows = {};
  std::vector<std::string> notes = {};
};

/// Works out what the file's options leave open, or refuses the file with the option that would
/// settle it. On this rank alone.
Dialect prove_dialect(const TextFile& file, const HeaderHints& hints);

/// Whether no length has three quarters of the `lengths`, and chance is unlikely to be the cause.
bool are_ragged(const std::vector<std::size_t>& lengths);

/// The fields of a line that starts with a comment sign, without the sign. None if it has a fault.
Fields split_comment(std::string_view line, const Syntax& syntax);

} // namespace talus::io
