#pragma once

#include "io/formats/table.hpp"

#include <talus/io/read_options.hpp>

// Which column of a table of ratings is used for what. All of it is on this rank alone.
namespace talus::data {

struct RatingColumns {
  std::vector<std::size_t> chosen; ///< the user's, the item's, and any value's
  std::optional<std::size_t> time = std::nullopt;
  bool skips_unrated = true; ///< `ReadOptions::skip_unrated`, or its default
  std::vector<std::string> notes = {};
};

/// The options decide, or else the names, and last the order. What those leave in doubt is refused,
/// with the option that would settle it.
RatingColumns choose_columns(const io::Table& table, const ReadOptions& options);

/// Whether each line holds a list, and not one entry.
bool holds_lists(const io::Table& table);

/// Whether a table looks more like ratings than like samples.
bool suggests_ratings(const io::Table& table);

} // namespace talus::data
