#pragma once

#include "data/ratings/ratings_data.hpp"
#include "data/schema/rating_columns.hpp"
#include "io/bytes/output_file.hpp"
#include "io/formats/source.hpp"

// All of it is collective, and gives each rank a consecutive part of the file.
namespace talus::data {

/// What `read_ratings` gives.
Ratings ratings_in(const io::Source& source, ReadOptions options);

/// Rows of a user, an item and a value, or lines of a user and all the items of that user.
RatingsData read_table_ratings(const io::Table& table, const ReadOptions& options);

/// Pairs of an id and a feature. The ids are in the column with this `heading`, or else in the
/// first.
RatingsData read_table_features(const io::Table& table, const std::string& heading);

// The tensor file that `talus convert` writes.
RatingsData read_binary_ratings(const Communicator& comm, const std::string& path);
void write_binary(const Communicator& comm, const io::Destination& destination,
                  const RatingsData& data);

} // namespace talus::data
