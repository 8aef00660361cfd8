#pragma once

#include "io/features/table.hpp"
#include "io/text/table_layout.hpp"

namespace talus {

struct Encoding {
  static constexpr char label = 'l';
  static constexpr char number = 'n';
  static constexpr char category = 'c';

  std::int64_t width = 0;
  /// One of the letters above for each column of the training file. Empty unless that was
  /// delimited text.
  std::string roles = {};
  /// From its header, if it had one.
  std::vector<std::string> names = {};
  int interactions = 1;
  /// With categories, the name of each feature: "3" for a number in the third column, "3=red" for
  /// a category, and two of those with a line end between for a pair. Otherwise empty, and the
  /// features are the numbers in their order.
  std::vector<std::string> features = {};

  /// That of a LIBSVM file.
  std::optional<int> first_index = std::nullopt;

  bool has_categories() const { return roles.find(category) != std::string::npos; }
  bool operator==(const Encoding&) const = default;
};

namespace io {

/// How one file's lines map onto an encoding.
struct EncodedLayout {
  TableLayout table; ///< `chosen` holds the label's field, if there is one
  /// For each column of the encoding, its field here. The label's element means nothing.
  std::vector<std::size_t> sources;
};

/// Lays out a training file, and fills in all of `encoding` but its width and its features.
/// On this rank alone.
EncodedLayout choose_encoding(const TextFile& file, const TableOptions& options,
                              Encoding& encoding);

/// Lays out a later file: by name if both have headers, and otherwise by position.
/// On this rank alone.
EncodedLayout match_encoding(const TextFile& file, const TableOptions& options,
                             const Encoding& encoding);

} // namespace io
} // namespace talus
