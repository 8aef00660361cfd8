#pragma once

#include "io/columns/records.hpp"
#include "io/ratings/ratings_data.hpp"

// Ratings whose ids are text.
namespace talus::io {

/// Rows of a row id, a column id and a value. Collective.
RatingsData read_table_ratings(const Records& records, const ReadOptions& given);

/// The delimiter, if the first lines each hold another user and then all the items of that user.
/// On this rank alone.
std::optional<std::string> item_list_delimiter(const TextFile& file);

/// Reads such lines as pairs. Collective.
RatingsData read_item_lists(const Communicator& comm, const TextFile& file,
                            const std::string& delimiter);

} // namespace talus::io
