#pragma once

#include "io/features/sample_layout.hpp"

// What reading tells the user about the columns of samples.
namespace talus::io {

/// How the table is built, and which columns are taken for what.
std::string describe_samples(const EncodedLayout& layout, const Encoding& encoding);

/// A line for every field. `classes` counts the labels if they are words.
std::vector<ColumnSummary> summarize_columns(const EncodedLayout& layout, const Encoding& encoding,
                                             const std::vector<ColumnCensus>& census,
                                             std::int64_t classes);

/// As in "177 in column Age, 1 in column Fare", for the columns whose count is not 0.
std::string list_counts(const Encoding& encoding, std::span<const std::int64_t> counts);

/// The option that drops a column, as a message mentions it.
std::string option_to_drop(const std::string& name);

/// The options that make categories of one more column.
std::string option_for_categories(const Encoding& encoding, std::size_t column);

struct CategoryCounts {
  std::vector<std::int64_t> missing; ///< for each column
  std::int64_t unknown = 0;
};

void add_category_notes(const EncodedLayout& layout, const Encoding& encoding, bool is_later_file,
                        const CategoryCounts& counts, std::vector<std::string>& notes);

/// For a column of `id_columns`.
std::string note_on_id(const std::string& source, const std::string& name);

/// Adds notes on the features of a training table that look like ids and are not `meant` as
/// numbers, or like measurements that were made into categories. Collective.
void doubt_features(const Communicator& comm, Table& table, const std::vector<std::string>& meant);

/// Adds a note if two classes differ only in their spelling.
void doubt_classes(Table& table);

} // namespace talus::io
