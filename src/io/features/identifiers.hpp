#pragma once

#include "io/features/encoding.hpp"
#include "io/features/table.hpp"

// Columns that only tell the rows apart. A model would learn the order of its file from them.
namespace talus::io {

/// Below this, a column may be different in every row by chance.
inline constexpr std::int64_t fewest_telling_rows = 20;

/// The columns of categories that have another value in nearly each of the `rows`.
std::vector<std::int64_t> identifier_columns(const Encoding& encoding, std::int64_t rows);

/// The names of the columns of whole numbers that are row numbers or ids, apart from those that are
/// `kept`. None if no feature would be left. Collective.
std::vector<std::string> id_columns(const Communicator& comm, const Table& table,
                                    const std::vector<std::string>& kept);

} // namespace talus::io
