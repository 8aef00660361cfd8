#pragma once

#include "io/text/line_reader.hpp"

#include <string>

namespace talus::io {

enum class Symmetry : std::uint8_t { general, symmetric, skew };

/// The banner and the size line of a Matrix Market file.
struct MatrixMarketHeader {
  std::string kind; ///< as in "coordinate real general"
  bool array = false;
  bool pattern = false;
  Symmetry symmetry = Symmetry::general;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t stored_entries = 0;
  TextPosition body;
};

/// On this rank alone.
MatrixMarketHeader read_matrix_market_header(const TextFile& file);

/// Whether `line` is neither blank nor a comment.
bool has_matrix_market_content(std::string_view line);

} // namespace talus::io
