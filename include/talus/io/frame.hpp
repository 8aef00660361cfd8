#pragma once

#include <talus/io/ratings.hpp>
#include <talus/io/samples.hpp>

#include <span>
#include <string>
#include <variant>
#include <vector>

namespace talus {

/// One rank's rows of a table that is in memory, column by column. The table is the ranks' rows in
/// rank order, and all ranks have the same names. A Frame does not own its arrays.
struct Frame {
  /// Row i has `words[codes[i]]`. A negative code is a missing value.
  struct Text {
    std::span<const std::int64_t> codes;
    std::vector<std::string> words;
    /// Whether a feature holds categories even if its words are numbers, as postal codes are.
    bool is_category = false;
  };
  enum class Unit : std::uint8_t {
    none,
    days_since_1970, ///< so that the numbers are times
  };

  struct Column {
    std::string name;
    /// Among numbers, NaN is a missing value.
    std::variant<std::span<const double>, Text> values;
    Unit unit = Unit::none;
  };

  std::vector<Column> columns;
  std::string source = "the table"; ///< for messages
};

// Each gives what reading the same table from a CSV file with a header would give, except that no
// word marks a missing value.
Ratings ratings_of_frame(const Context& context, const Frame& frame,
                         const ReadOptions& options = {});
Dataset dataset_of_frame(const Context& context, const Frame& frame,
                         const SampleOptions& options = {});
Samples samples_of_frame(const Context& context, const Frame& frame,
                         const SampleOptions& options = {});

} // namespace talus
