#pragma once

#include "io/formats/table.hpp"
#include "io/text/values.hpp"

#include <talus/io/inspect.hpp>

#include <array>

namespace talus::data {

/// What a column holds. Files store these letters.
enum ColumnKind : char {
  kind_label = 'l',
  kind_number = 'n',
  kind_percentage = 'p',
  kind_boolean = 'b',
  kind_time = 't',           ///< with no date that could be read in two ways
  kind_day_first_time = 'd', ///< as 25/03/2024
  kind_month_first_time = 'm',
  kind_category = 'c',
  kind_unused = 'x',
};
inline constexpr std::string_view column_kinds = "lnpbtdmc";

constexpr bool is_time(char kind) {
  return kind == kind_time || kind == kind_day_first_time || kind == kind_month_first_time;
}

/// "number", "boolean", "time" or "category".
const char* type_name(char kind);

/// How to read the fields of a column that does not hold categories.
struct ColumnType {
  char kind = kind_number;
  std::optional<Decimal> decimal = std::nullopt;
  int first_year = io::first_short_year;

  /// Throws a LineError unless `field`, which is not missing, is a finite value of this type.
  double value_of(std::string_view field) const;
};

/// Whether `field` is a whole number of at least three digits that starts with 0.
bool is_padded(std::string_view field);

/// Counts the ways in which all the fields of a column can be read. A type that is chosen from it
/// depends neither on the order of the rows nor on who has read them.
class ColumnCensus {
public:
  void add(const io::Rows& rows, std::size_t column, io::Type type);

  /// Makes each of `columns` that of all threads and ranks. Collective.
  static std::vector<ColumnCensus> join(const Communicator& comm,
                                        const std::vector<std::vector<ColumnCensus>>& threads);

  std::int64_t missing() const { return counts_[missing_values]; }
  bool is_empty() const { return present() == 0; }
  /// Whether some values are numbers, and others are not.
  bool mixes_numbers_and_words() const { return numbers() > 0 && numbers() < present(); }

  /// Whether the values are codes, though most are digits: like 02134, or like ISBNs with an X.
  bool holds_codes() const;

  /// The kind that the values show. A few stray words do not make categories of numbers or times.
  char kind() const;
  /// Settles the decimal sign of numbers, or the order in dates, for a column that must be of the
  /// `expected` kind. The values decide, or else the `likely` sign and the expected order. Throws a
  /// LineError if that leaves a doubt.
  ColumnType type_as(char expected, std::optional<Decimal> likely,
                     int first_year = io::first_short_year) const;
  /// The values of that type in words, as in "0.42 to 80".
  std::string range(ColumnType type) const;
  /// Of a column that has no use, as its values show it.
  ColumnSummary summary(const io::Table& table, std::size_t column) const;

private:
  enum Reading : std::uint8_t { point, comma, day_first, month_first, readings };
  // `counts_` starts with the fields that fit each Reading, and then each spelling of booleans.
  static constexpr int booleans = readings;
  enum Count : std::uint8_t {
    present_values = booleans + 3,
    missing_values,
    number_values,
    time_values,
    two_way_values, ///< numbers or times that fit two readings, with different results
    measurements,   ///< numbers that are unlikely to be the names of a few classes
    fractions,
    percentages,
    bare_numbers, ///< other than 0, with no unit
    dollars_or_pounds,
    short_years,
    padded_numbers,
    lettered_numbers,
    short_values, ///< too short for an ISBN or the like
    counts,
  };
  /// Of the values of each Reading, and then of the hashes of words and of units.
  enum Extent : std::uint8_t { words = readings, units, extents };

  void add_value(Reading reading, double value);
  void add_number(std::optional<io::Amount> by_point, std::optional<io::Amount> by_comma);
  void add_word(std::string_view word);
  void add_time(const io::Time& time);
  void extend(int extent, double value);
  bool has_one(Extent extent) const { return highest_[2 * extent] <= -highest_[2 * extent + 1]; }
  std::int64_t present() const { return counts_[present_values]; }
  std::int64_t numbers() const { return counts_[number_values]; }
  ColumnType number_type(std::optional<Decimal> likely) const;
  char time_kind(char expected) const;
  double span_of(Reading reading) const {
    return highest_[2 * reading] + highest_[2 * reading + 1];
  }

  std::array<std::int64_t, counts> counts_{};
  /// For each Extent, the highest value and the highest negated value.
  std::array<double, std::size_t{2} * extents> highest_ = [] {
    std::array<double, std::size_t{2} * extents> none{};
    none.fill(-HUGE_VAL);
    return none;
  }();
};

/// A pass over the whole table, with a census for each field whose use is not `none`. Collective.
std::vector<ColumnCensus> take_census(const io::Table& table, const std::vector<io::Use>& uses);

} // namespace talus::data
