#include "data/samples/row_encoder.hpp"

#include "data/samples/column_notes.hpp"
#include "io/text/fields.hpp"

#include <fmt/format.h>

namespace talus::data {

using namespace io;

RowEncoder::RowEncoder(const EncodingPlan& plan)
    : missing_categories(plan.encoding->roles.size()), plan_(plan), table_(plan.table),
      request_(plan.request),
      marks_categories_(table_.marks_gaps && request_.missing != Missing::empty),
      marks_labels_(marks_categories_ &&
                    std::ranges::none_of(plan.encoding->classes,
                                         [](auto& name) { return is_missing(name); })),
      kept_(plan.kept_columns()) {
  const std::string& roles = plan.encoding->roles;
  const bool is_sparse = plan.encoding->has_categories();
  for (std::size_t column = 0; column < roles.size(); ++column) {
    if (is_sparse)
      prefixes_.push_back(
          fmt::format("{}{}", column + 1, roles[column] == kind_category ? "=" : ""));
    if (roles[column] == kind_category || roles[column] == kind_label)
      continue;
    numbers_.push_back(source_of(plan.columns.sources[column]));
    if (is_sparse) // so that its index is its place in `numbers_`
      met.add(prefixes_.back());
  }
  for (const std::size_t column : plan.columns.labels)
    labels_.push_back(source_of(column));
}

RowEncoder::Source RowEncoder::source_of(std::size_t column) const {
  const ColumnType& type = plan_.types[column];
  const bool is_stored = table_.columns[column].has_numbers() && type.kind != kind_category;
  return {column, is_stored, type.kind == kind_number && !is_stored ? sign_of(type.decimal) : '\0'};
}

[[gnu::always_inline]] inline double RowEncoder::value_of(const Rows& row, Source source) const {
  const double value = source.sign != 0 ? quick_number(row.text(source.column), source.sign) : NAN;
  return std::isnan(value) ? unusual_value(row, source) : value;
}

double RowEncoder::stored_value(const Rows& row, std::size_t column) const {
  const Column& stored = table_.columns[column];
  const char kind = plan_.types[column].kind;
  const double value = row.number(column);
  if (!std::isnan(value) && (is_time(kind) != (stored.type == Type::time) ||
                             (kind == kind_boolean && value != 0 && value != 1)))
    throw LineError(fmt::format("the value is not a {}", type_name(kind)));
  return plan_.encoding->has_first_conventions && stored.ticks_per_day > 0
             ? std::round(value * stored.ticks_per_day)
             : value;
}

[[gnu::noinline]] double RowEncoder::unusual_value(const Rows& row, Source source) const {
  const std::string_view text = source.is_stored ? "" : row.text(source.column);
  try {
    double value = NAN;
    if (source.is_stored)
      value = stored_value(row, source.column);
    else if (plan_.is_trial && is_padded(text))
      throw LineError("the value may be a code");
    else if (!is_missing(text, Among::numbers))
      value = plan_.is_trial ? parse_finite(text, table_.decimal)
                             : plan_.types[source.column].value_of(text);
    if (std::isnan(value) && request_.missing == Missing::error)
      throw LineError(text.empty() ? "the value is missing"
                                   : fmt::format("the value {} is missing", shown(text)));
    if (std::isinf(value))
      throw LineError("the value is not finite");
    if (request_.is_for_network && std::isinf(static_cast<float>(value)))
      throw LineError(fmt::format("the value '{}' is too large for single precision", value));
    return value;
  } catch (const LineError& error) {
    const bool is_stray = !is_missing(text, Among::numbers) && !is_quantity(text);
    throw LineError(fmt::format("in column {}, {}{}", table_.name_of(source.column), error.what(),
                                is_stray ? advice_on_word(source.column) : ""));
  }
}

std::string RowEncoder::advice_on_word(std::size_t column) const {
  if (std::ranges::count(plan_.columns.extras(), column) > 0)
    return column == plan_.columns.weight ? "; a weight must be a number"
                                          : "; a derivative must be a number";
  std::string advice = "; correct it, or leave it empty if it is missing";
  if (!request_.encoding && plan_.columns.kinds[column] != kind_label)
    advice += fmt::format("; to leave the column out, give {}; if it holds categories, give {}",
                          option_to_drop(table_.name_of(column)),
                          option_for_categories(table_, plan_.columns, column));
  return advice + (table_.has_header ? "" : "; if this line is a header, give `.header = 1`");
}

bool RowEncoder::lacks_label(const Rows& row, Source source) const {
  if (source.is_stored)
    return std::isnan(row.number(source.column));
  const std::string_view text = row.text(source.column);
  if (plan_.types[source.column].kind != kind_category)
    return is_missing(text, Among::numbers);
  return marks_labels_ ? is_missing(text) : text.empty();
}

void RowEncoder::add_label(const Rows& row, Source source) {
  if (plan_.types[source.column].kind != kind_category) {
    labels.values.push_back(value_of(row, source));
    labels.has_numbers = true;
    return;
  }
  const std::string_view text = row.text(source.column);
  const double plain = quick_number(text, sign_of(table_.decimal));
  const bool is_number = !std::isnan(plain) || (is_numeric(text) && !is_missing(text));
  labels.has_numbers |= is_number;
  if (is_number)
    labels.values.push_back(std::isnan(plain) ? to_finite(text, table_.decimal) : plain);
  else
    labels.values.push_back(labels.words.add(text));
}

void RowEncoder::add(const Rows& row) {
  for (const Source source : labels_) {
    const bool is_lacking = lacks_label(row, source);
    if (is_lacking && request_.missing == Missing::error)
      throw LineError("the label is missing; a file to predict on may leave out the whole column");
    if (is_lacking && request_.contents != Contents::labels && request_.skips_unlabelled()) {
      labels.values.resize(list.rows * labels_.size());
      ++unlabelled; // and it brings no category either
      return;
    }
    if (is_lacking)
      labels.values.push_back(NAN);
    else
      add_label(row, source);
  }
  if (const auto column = plan_.columns.weight)
    if (const double weight = weights.emplace_back(value_of(row, source_of(*column)));
        !(weight >= 0))
      throw LineError(fmt::format("in column {}, the weight is {}; give 0 to leave a row out",
                                  table_.name_of(*column), weight < 0 ? "negative" : "missing"));
  for (const std::size_t column : plan_.columns.derivatives)
    derivatives.push_back(value_of(row, source_of(column)));
  if (!kept_.empty())
    keep_fields(row);
  if (prefixes_.empty()) {
    if (request_.gives_floats())
      for (const Source source : numbers_)
        list.floats.push_back(static_cast<float>(value_of(row, source)));
    else
      for (const Source source : numbers_)
        list.values.push_back(value_of(row, source));
    ++list.rows;
    return;
  }
  std::int64_t number = 0;
  for (std::size_t column = 0; column < prefixes_.size(); ++column) {
    if (const char role = plan_.encoding->roles[column]; role == kind_category) {
      add_category(row, column);
    } else if (role != kind_label) {
      list.add_entry(number, value_of(row, numbers_[number]));
      ++number;
    }
  }
  list.end_sparse_row();
}

void RowEncoder::add_category(const Rows& row, std::size_t column) {
  const std::size_t source = plan_.columns.sources[column];
  const double ticks =
      plan_.encoding->has_first_conventions ? table_.columns[source].ticks_per_day : 0;
  const std::string duration = ticks > 0 ? number_text(std::round(row.number(source) * ticks)) : "";
  const std::string_view category = ticks > 0 ? duration : row.text(source);
  const bool is_gap = marks_categories_ ? is_missing(category) : category.empty();
  missing_categories[column] += is_gap ? 1 : 0;
  // In training, all marks of a gap are one category. Under `one_hot`, each is a value like any
  // other.
  const bool is_own_value = request_.encoding ? false : request_.one_hot;
  if (is_gap && !is_own_value && request_.missing == Missing::error)
    throw LineError(fmt::format("in column {}, the value is missing", table_.name_of(source)));
  name_.assign(prefixes_[column])
      .append(is_gap && !is_own_value && !request_.encoding ? "" : category);
  std::ranges::replace(name_, '\n', '\r'); // a line end joins a pair
  list.add_entry(met.add(name_), 1);
}

void RowEncoder::keep_fields(const Rows& row) {
  std::string& line = lines.emplace_back();
  for (const std::size_t column : kept_) {
    const std::string_view text = row.text(column);
    // What is written has decimal points.
    const bool has_comma = plan_.types[column].decimal == Decimal::comma &&
                           text.find_first_of(".,") != std::string_view::npos;
    if (const auto amount = has_comma ? to_amount(text, Decimal::comma) : std::nullopt)
      line += fmt::format("{}{}", amount->value, amount->unit);
    else
      std::ranges::remove_copy(text, std::back_inserter(line), '\0');
    line += '\0';
  }
}

} // namespace talus::data
