#pragma once

#include "data/schema/sample_columns.hpp"

// What reading tells the user about the columns of samples.
namespace talus::data {

/// How the table is built, and which columns are taken for what.
std::string describe_samples(const io::Table& table, const SampleColumns& columns);

/// As in "177 in column Age, 1 in column Fare", for the columns whose count is not 0.
std::string list_counts(const Encoding& encoding, std::span<const std::int64_t> counts);

/// The option that drops a column, as a message mentions it.
std::string option_to_drop(const std::string& name);

/// The options that make categories of one more column.
std::string option_for_categories(const io::Table& table, const SampleColumns& columns,
                                  std::size_t column);

/// Notes on the features of so many training `rows`: those that look like ids, like measurements
/// that were made into categories, or like one category in two spellings.
io::Fields doubt_features(const std::string& source, const Encoding& encoding, std::int64_t rows);

/// Two of the `words` that differ only in letter case or the like, as in "'Yes' and 'yes'".
std::optional<std::string> two_spellings(const io::Fields& words);

} // namespace talus::data
