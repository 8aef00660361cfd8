#pragma once

#include "data/samples/sample_table.hpp"

// Columns that only tell the rows apart, and a row that only sums them up. A model would learn the
// order of its file from the first. All of it is collective.
namespace talus::data {

/// Below this, a column may be different in every row by chance.
inline constexpr std::int64_t fewest_telling_rows = 20;

/// The columns of the `encoding` that hold words that differ in nearly every row, or row numbers or
/// ids. Only those that are `open` count. None if no feature would be left.
std::vector<std::size_t> identifier_columns(const Communicator& comm, const SampleTable& table,
                                            const Encoding& encoding,
                                            const std::vector<bool>& open);

/// Whether the last row holds the sums of the others, as at the foot of a spreadsheet.
bool ends_with_totals(const Communicator& comm, const SampleTable& table);

} // namespace talus::data
