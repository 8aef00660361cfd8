#include "data/schema/census.hpp"

#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/hash.hpp"
#include "io/text/fields.hpp"

#include <fmt/format.h>

namespace talus::data {

using namespace io;

namespace {

/// Exact in a double, so that it can be reduced with the ranges.
double small_hash(std::string_view text) {
  return static_cast<double>(hash_text(text) >> 12);
}

} // namespace

const char* type_name(char kind) {
  if (kind == kind_category || kind == kind_boolean)
    return kind == kind_category ? "category" : "boolean";
  return is_time(kind) ? "time" : "number";
}

double ColumnType::value_of(std::string_view field) const {
  if (kind == kind_boolean) {
    if (const auto boolean = to_boolean(field))
      return boolean->value ? 1 : 0;
    if (const double number = to_number(field).value_or(-1); number == 0 || number == 1)
      return number;
    throw LineError(fmt::format("the value {} is neither yes nor no", shown(field)));
  }
  if (!is_time(kind))
    return to_finite_amount(field, decimal);
  const Time time = to_time(field, first_year);
  if (const auto days = kind == kind_month_first_time ? time.month_first : time.day_first)
    return *days;
  throw LineError(fmt::format("the value {} is not a time{}", shown(field),
                              time ? " with day and month in the order of the others" : ""));
}

bool is_padded(std::string_view field) {
  return field.size() > 2 && field[0] == '0' && std::ranges::all_of(field, isdigit);
}

void ColumnCensus::extend(int extent, double value) {
  double* highest = &highest_[2 * static_cast<std::size_t>(extent)];
  highest[0] = std::max(highest[0], value);
  highest[1] = std::max(highest[1], -value);
}

void ColumnCensus::add_value(Reading reading, double value) {
  ++counts_[reading];
  extend(reading, value);
}

void ColumnCensus::add_number(std::optional<Amount> by_point, std::optional<Amount> by_comma) {
  constexpr double most_classes = 20;
  const auto [value, unit] = by_point.value_or(by_comma.value_or(Amount{}));
  ++counts_[present_values];
  ++counts_[number_values];
  if (by_point)
    add_value(point, by_point->value);
  if (by_comma)
    add_value(comma, by_comma->value);
  counts_[two_way_values] += by_comma && by_comma->value != value ? 1 : 0;
  counts_[measurements] += value != std::floor(value) || std::fabs(value) > most_classes ? 1 : 0;
  counts_[fractions] += value != std::floor(value) ? 1 : 0;
  counts_[bare_numbers] += unit.empty() && value != 0 ? 1 : 0;
  if (unit.empty())
    return;
  extend(units, small_hash(unit));
  counts_[percentages] += unit == "%" ? 1 : 0;
  counts_[dollars_or_pounds] += unit == "$" || unit == "\u00a3" ? 1 : 0;
}

void ColumnCensus::add_time(const Time& time) {
  ++counts_[time_values];
  if (time.day_first)
    add_value(day_first, *time.day_first);
  if (time.month_first)
    add_value(month_first, *time.month_first);
  counts_[two_way_values] += time.day_first != time.month_first ? 1 : 0;
  counts_[short_years] += time.has_short_year ? 1 : 0;
}

void ColumnCensus::add_word(std::string_view word) {
  ++counts_[present_values];
  extend(words, small_hash(word));
  if (const auto boolean = to_boolean(word))
    ++counts_[std::size_t{booleans} + boolean->spelling];
  else if (const Time time = to_time(word))
    add_time(time);
  else if (std::ranges::all_of(word, isalnum) &&
           2 * std::ranges::count_if(word, isdigit) > std::ssize(word))
    ++counts_[lettered_numbers];
}

void ColumnCensus::add(const Rows& rows, std::size_t column, Type type) {
  if (type != Type::text) {
    const double number = rows.number(column);
    if (type == Type::number && !std::isnan(number)) {
      add_number(Amount{number}, Amount{number});
      return;
    }
    ++counts_[std::isnan(number) ? missing_values : present_values];
    counts_[booleans] += type == Type::boolean && !std::isnan(number) ? 1 : 0;
    if (type == Type::time && !std::isnan(number))
      add_time({number, number});
    return;
  }
  const std::string_view text = rows.text(column);
  counts_[short_values] += text.size() < 5 && !is_missing(text, Among::numbers) ? 1 : 0;
  // Only a point before the last three digits could group thousands.
  if (const Amount plain{quick_number(text, '.')};
      !std::isnan(plain.value) &&
      (text.size() < 5 || text[text.size() - 4] != '.' || std::fabs(plain.value) < 1)) {
    add_number(plain,
               text.find('.') == std::string_view::npos ? std::optional(plain) : std::nullopt);
    return;
  }
  if (is_missing(text, Among::numbers)) {
    ++counts_[missing_values];
    return;
  }
  counts_[padded_numbers] += is_padded(text) ? 1 : 0;
  const auto by_point = to_amount(text, Decimal::point);
  if (const auto by_comma = to_amount(text, Decimal::comma); by_point || by_comma)
    add_number(by_point, by_comma);
  else
    add_word(text);
}

std::vector<ColumnCensus>
ColumnCensus::join(const Communicator& comm,
                   const std::vector<std::vector<ColumnCensus>>& threads) {
  std::vector<ColumnCensus> columns(threads.front().size());
  constexpr std::size_t bounds = std::size_t{2} * extents;
  std::vector<std::int64_t> sums(columns.size() * counts);
  std::vector<double> highest(columns.size() * bounds, -HUGE_VAL);
  for (const std::vector<ColumnCensus>& own : threads) {
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] += own[i / counts].counts_[i % counts];
    for (std::size_t i = 0; i < highest.size(); ++i)
      highest[i] = std::max(highest[i], own[i / bounds].highest_[i % bounds]);
  }
  comm.sum_each(sums);
  comm.max_each(highest);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    std::copy_n(&sums[i * counts], counts, columns[i].counts_.begin());
    std::copy_n(&highest[i * bounds], bounds, columns[i].highest_.begin());
  }
  return columns;
}

bool ColumnCensus::holds_codes() const {
  const bool has_letters = !has_one(words) && counts_[short_values] == 0;
  return numbers() > 0 && counts_[fractions] == 0 &&
         numbers() + counts_[lettered_numbers] == present() &&
         (counts_[padded_numbers] > 0 || has_letters);
}

char ColumnCensus::kind() const {
  const auto are_nearly_all = [&](std::int64_t fitting) {
    const std::int64_t strays = present() - fitting;
    return strays == 0 || (strays == 1 && fitting > 0) || 20 * strays <= present();
  };
  // Words such as "unknown" may stand for many measurements. Tickets and the like are whole
  // numbers.
  const bool is_measured = (counts_[measurements] > 0 && has_one(words)) ||
                           2 * counts_[fractions] > present() ||
                           10 * counts_[measurements] >= 8 * present();
  if (are_nearly_all(numbers()) || is_measured)
    return counts_[percentages] > 0 ? kind_percentage : kind_number;
  if (are_nearly_all(counts_[time_values]))
    return kind_time;
  const auto spellings = std::span(counts_).subspan(booleans, 3);
  return std::ranges::max(spellings) == present() ? kind_boolean : kind_category;
}

ColumnType ColumnCensus::number_type(std::optional<Decimal> likely) const {
  if (!has_one(units) || (counts_[percentages] > 0 && counts_[bare_numbers] > 0))
    throw LineError("its numbers are not all in one unit, such as $ or %; write them alike");
  const char kind = counts_[percentages] > 0 ? kind_percentage : kind_number;
  if (counts_[point] != counts_[comma])
    return {kind, counts_[point] > counts_[comma] ? Decimal::point : Decimal::comma};
  if (!likely && counts_[dollars_or_pounds] > 0)
    return {kind, Decimal::point};
  return {kind, likely}; // without one, reading refuses the first doubtful number
}

char ColumnCensus::time_kind(char expected) const {
  if (counts_[day_first] != counts_[month_first])
    return counts_[day_first] > counts_[month_first] ? kind_day_first_time : kind_month_first_time;
  if (expected == kind_time && counts_[two_way_values] > 0)
    throw LineError("its dates do not show whether the day or the month comes first; write them "
                    "as in 2024-03-25");
  return expected;
}

ColumnType ColumnCensus::type_as(char expected, std::optional<Decimal> likely,
                                 int first_year) const {
  if (expected == kind_number || expected == kind_percentage)
    return number_type(likely);
  // Such dates lie at both ends of the century that is assumed, so some belong to another.
  if (is_time(expected) && first_year == first_short_year && 2 * counts_[short_years] > present() &&
      std::max(span_of(day_first), span_of(month_first)) > 90 * 365.25)
    throw LineError("its years of two digits do not show their century; write them with four");
  return {is_time(expected) ? time_kind(expected) : expected, std::nullopt, first_year};
}

std::string ColumnCensus::range(ColumnType type) const {
  if (type.kind == kind_category || type.kind == kind_boolean || present() == 0)
    return {};
  Reading reading = type.decimal == Decimal::comma ? comma : point;
  if (is_time(type.kind))
    reading = type.kind == kind_month_first_time ? month_first : day_first;
  const double low = -highest_[2 * std::size_t{reading} + 1];
  const double high = highest_[2 * std::size_t{reading}];
  return is_time(type.kind) ? fmt::format("{} to {}", time_text(low), time_text(high))
                            : fmt::format("{} to {}", low + 0.0, high);
}

ColumnSummary ColumnCensus::summary(const Table& table, std::size_t column) const {
  const std::string& name = table.columns[column].name;
  ColumnSummary result{
      name.empty() ? std::to_string(column + 1) : name, "unused", type_name(kind()), {}, missing()};
  try {
    result.range = range(type_as(kind(), table.decimal));
  } catch (const LineError&) {
    result.range = "in doubt";
  }
  return result;
}

std::vector<ColumnCensus> take_census(const Table& table, const std::vector<Use>& uses) {
  const ProfilingRegion region("talus::data::census");
  std::vector<std::pair<std::size_t, Type>> wanted;
  for (std::size_t column = 0; column < uses.size(); ++column)
    if (uses[column] != Use::none)
      wanted.emplace_back(column, table.columns[column].type);
  std::vector threads(host_threads(), std::vector<ColumnCensus>(uses.size()));
  if (!wanted.empty())
    table.read(uses, [&](int thread, Rows& rows) {
      std::vector<ColumnCensus> columns(uses.size());
      while (rows.next())
        for (const auto& [column, type] : wanted)
          columns[column].add(rows, column, type);
      threads[thread] = std::move(columns);
    });
  return ColumnCensus::join(table.comm, threads);
}

} // namespace talus::data
