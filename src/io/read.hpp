#pragma once

#include "io/formats/source.hpp"

namespace talus::io {

/// What `read_any` gives. Collective.
std::variant<Ratings, Dataset> read_source(const Source& source, const AnyOptions& options,
                                           bool describes_columns);

/// The options with which that reads ratings.
ReadOptions ratings_options(const AnyOptions& options);

} // namespace talus::io
