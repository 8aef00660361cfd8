#pragma once

#include "io/ratings/ratings_data.hpp"
#include "mf/model/model_data.hpp"

namespace talus::mf {

/// Ratings in the indices of a model, each row on the rank of its even share. Collective.
class EntriesByRow {
public:
  /// Drops the entries of rows that `rows` lacks. Columns that `columns` lacks get indices past its
  /// count.
  EntriesByRow(const Communicator& comm, const io::RatingsData& ratings, const io::Ids& rows,
               const io::Ids& columns);

  /// Of one of this rank's rows, by column and then by value. Not collective.
  std::span<const io::Entry> of(io::Index row) const;

  /// All of this rank's, by row and then as above.
  const std::vector<io::Entry>& own() const { return entries_; }

  /// The distinct columns of any rows, in order.
  std::vector<std::vector<io::Index>> columns_of(const std::vector<io::Index>& rows) const;

  /// Entries of all ranks with an unknown row or column.
  std::int64_t unknown_ids() const { return unknown_ids_; }

private:
  const Communicator& comm_;
  std::int64_t rows_;
  std::int64_t unknown_ids_ = 0;
  std::vector<io::Entry> entries_;
};

/// For `ratings` that are to be matched to a model, or none. Throws if they, or one of their files,
/// match nothing. Collective.
EntriesByRow by_user(const ModelData& model, const Ratings* ratings);

} // namespace talus::mf
