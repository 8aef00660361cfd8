#include "io/columns/census.hpp"

#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/hash.hpp"

#include <fmt/format.h>

namespace talus::io {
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
  const Time time = to_time(field);
  if (const auto days = kind == kind_month_first_time ? time.month_first : time.day_first)
    return *days;
  throw LineError(fmt::format("the value {} is not a time{}", shown(field),
                              time ? " with day and month in the order of the others" : ""));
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

void ColumnCensus::add(const Record& record, std::size_t field) {
  if (const double stored = record.stored_number(field); !std::isnan(stored)) {
    add_number(Amount{stored}, Amount{stored});
    return;
  }
  const std::string_view text = record.fields[field];
  // Only a point before the last three digits could group thousands.
  if (const Amount plain{quick_number(text, '.')};
      !std::isnan(plain.value) &&
      (text.size() < 5 || text[text.size() - 4] != '.' || std::fabs(plain.value) < 1)) {
    add_number(plain,
               text.find('.') == std::string_view::npos ? std::optional(plain) : std::nullopt);
    return;
  }
  if (is_missing_number(text)) {
    ++counts_[missing_values];
    return;
  }
  const auto by_point = to_amount(text, Decimal::point);
  if (const auto by_comma = to_amount(text, Decimal::comma); by_point || by_comma) {
    add_number(by_point, by_comma);
    return;
  }

  ++counts_[present_values];
  extend(words, small_hash(text));
  if (const auto boolean = to_boolean(text)) {
    ++counts_[std::size_t{booleans} + boolean->spelling];
  } else if (const Time time = to_time(text)) {
    ++counts_[time_values];
    if (time.day_first)
      add_value(day_first, *time.day_first);
    if (time.month_first)
      add_value(month_first, *time.month_first);
    counts_[two_way_values] += time.day_first != time.month_first ? 1 : 0;
  }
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

ColumnType ColumnCensus::time_type(char expected) const {
  if (counts_[day_first] != counts_[month_first])
    return {counts_[day_first] > counts_[month_first] ? kind_day_first_time
                                                      : kind_month_first_time};
  if (expected == kind_time && counts_[two_way_values] > 0)
    throw LineError("its dates do not show whether the day or the month comes first; write them "
                    "as in 2024-03-25");
  return {expected};
}

ColumnType ColumnCensus::type_as(char expected, std::optional<Decimal> likely) const {
  if (expected == kind_number || expected == kind_percentage)
    return number_type(likely);
  return is_time(expected) ? time_type(expected) : ColumnType{expected};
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

ColumnSummary ColumnCensus::summary(const TableLayout& layout, std::size_t field) const {
  ColumnSummary result{layout.name_of(field), "unused", type_name(kind()), {}, missing()};
  try {
    result.range = range(type_as(kind(), layout.decimal));
  } catch (const LineError&) {
    result.range = "in doubt";
  }
  return result;
}

std::vector<ColumnCensus> take_census(const Records& records, const TableLayout& layout,
                                      const std::vector<Use>& uses) {
  const ProfilingRegion region("talus::io::census");
  std::vector<std::size_t> fields;
  for (std::size_t field = 0; field < uses.size(); ++field)
    if (uses[field] != Use::none)
      fields.push_back(field);
  std::vector<std::vector<ColumnCensus>> threads(host_threads());
  records.read_in_parallel(layout, uses, [&](int thread, const auto& for_each) {
    std::vector<ColumnCensus> columns(uses.size());
    for_each([&](const Record& record) {
      for (const std::size_t field : fields)
        columns[field].add(record, field);
    });
    threads[thread] = std::move(columns);
  });
  return ColumnCensus::join(records.comm(), threads);
}

} // namespace talus::io
