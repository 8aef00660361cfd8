#pragma once

#include "io/text/table_layout.hpp"

#include <talus/io/read_options.hpp>

namespace talus::io {

/// Works out the header and the columns of ratings from the first lines. On this rank alone.
TableLayout ratings_layout(const TableHead& head, const ReadOptions& options);

/// `options` without `require_values`, if they allow feedback and the table has that. Likewise.
ReadOptions excusing_feedback(const TableHead& head, const ReadOptions& options);

/// Whether a table looks more like ratings than like samples.
bool suggests_ratings(const TableHead& head);

/// In words, with the role of each chosen field.
std::string describe_ratings(const TableLayout& layout);

} // namespace talus::io
