#pragma once

#include "data/ratings/ratings_data.hpp"

#include <cmath>
#include <variant>

namespace talus::mf {

/// For each of some rows, its columns in ascending order.
using ColumnLists = std::vector<std::vector<io::Index>>;

/// Entries in the indices of a model, each row on the rank of its even share. Within a row, they go
/// by column and then by value. Members that take a Communicator are collective.
struct EntriesByRow {
  /// In the indices that the `ratings` have.
  static EntriesByRow of_own(const Communicator& comm, const data::RatingsData& ratings);
  /// Drops the entries of rows that `rows` lacks. Columns that `columns` lacks get indices past its
  /// count.
  static EntriesByRow matched(const Communicator& comm, const data::RatingsData& ratings,
                              const data::Ids& rows, const data::Ids& columns);

  // These three are for this rank's rows.
  std::span<const io::Index> columns_in(std::int64_t row) const {
    return std::span(columns).subspan(offsets[row - own.begin],
                                      offsets[row - own.begin + 1] - offsets[row - own.begin]);
  }
  std::vector<io::Entry> entries_in(std::int64_t row) const;
  /// Appends to `found` what `columns_of` gives.
  void add_columns_in(std::int64_t row, double least, std::vector<io::Index>& found) const;

  /// The distinct columns of any `wanted` rows, as far as they have the `least` value, or none.
  /// `no_index` has no column.
  ColumnLists columns_of(const Communicator& comm, const std::vector<io::Index>& wanted,
                         double least = -HUGE_VAL) const;

  bool has_values() const { return !std::holds_alternative<std::monostate>(values); }

  std::int64_t rows = 0;             ///< on all ranks
  Range own;                         ///< this rank's
  std::vector<std::int64_t> offsets; ///< where each of those starts, and then the end
  std::vector<io::Index> columns;
  /// They are floats unless those would lose what tells them apart.
  std::variant<std::monostate, std::vector<float>, std::vector<double>> values;
  std::int64_t unknown_ids = 0; ///< entries of all ranks that `matched` found no row or column for
};

} // namespace talus::mf
