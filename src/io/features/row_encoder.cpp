#include "io/features/row_encoder.hpp"
#include "io/features/column_notes.hpp"

#include <fmt/format.h>

namespace talus::io {

KnownFeatures::KnownFeatures(const Encoding& encoding) : encoding_(encoding) {
  for (Index feature = 0; const std::string& name : encoding.features) {
    exact_.add(name);
    if (const std::size_t equals = name.find('=');
        equals != std::string::npos && name.find('\n') == std::string::npos) {
      const Index at = folded_.add(name.substr(0, equals + 1) + folded(name.substr(equals + 1)));
      if (at == feature_of_folded_.size())
        feature_of_folded_.push_back(feature);
      else
        feature_of_folded_[at] = no_index;
    }
    ++feature;
  }
}

Index KnownFeatures::stand_in(std::size_t column, std::string_view category) const {
  const std::string prefix = fmt::format("{}=", column + 1);
  if (!is_missing(category)) {
    const Index at = folded_.find(prefix + folded(category));
    return at == no_index ? no_index : feature_of_folded_[at];
  }
  const Index gaps = exact_.find(prefix);
  return gaps != no_index || encoding_.fills.empty() ? gaps
                                                     : static_cast<Index>(encoding_.fills[column]);
}

std::vector<std::size_t> fields_to_keep(const TableLayout& layout, const TableOptions& options) {
  TableLayout all{.path = {}, .fields = layout.fields};
  for (const std::string& column : options.dropped_columns)
    all.dropped.push_back(layout.locate(column));
  return all.other_fields();
}

RowEncoder::RowEncoder(const Encoding& encoding, const EncodedLayout& layout,
                       const TableOptions& options, const KnownFeatures* known)
    : missing_categories(encoding.roles.size()), encoding_(encoding), layout_(layout),
      options_(options), known_(known), sparse_(encoding.has_categories()) {
  for (std::size_t column = 0; column < encoding.roles.size(); ++column) {
    const char kind = encoding.roles[column];
    if (sparse_)
      prefixes_.push_back(fmt::format("{}{}", column + 1, kind == kind_category ? "=" : ""));
    if (kind != kind_category && kind != kind_label)
      numbers_.push_back(source_of(layout.sources[column]));
  }
  names_ = prefixes_;
  list.width = sparse_ ? encoding.width : std::ssize(numbers_);
  if (options.keep_fields)
    kept_fields_ = fields_to_keep(layout.table, options);
}

RowEncoder::Source RowEncoder::source_of(std::size_t field) const {
  if (layout_.types.empty())
    return {field, sign_of(layout_.table.decimal)};
  const auto& [kind, decimal] = layout_.types[field];
  return {field, kind == kind_number ? sign_of(decimal) : '\0'};
}

inline double RowEncoder::value_of(const Record& record, Source source) const {
  const double value =
      source.sign != 0 ? quick_number(record.fields[source.field], source.sign) : NAN;
  return std::isnan(value) ? unusual_value(record, source.field) : value;
}

double RowEncoder::unusual_value(const Record& record, std::size_t field) const {
  const std::string_view text = record.fields[field];
  try {
    double value = record.stored_number(field);
    if (std::isnan(value) && is_missing_number(text)) {
      if (options_.missing == Missing::error)
        throw LineError(text.empty() ? "the value is missing"
                                     : fmt::format("the value {} is missing", shown(text)));
      return value;
    }
    if (std::isnan(value))
      value = layout_.types.empty() ? parse_finite(text, layout_.table.decimal)
                                    : layout_.types[field].value_of(text);
    if (std::isinf(value))
      throw LineError("the value is not finite");
    if (options_.single_precision && std::isinf(static_cast<float>(value)))
      throw LineError(fmt::format("the value '{}' is too large for single precision", value));
    return value;
  } catch (const LineError& error) {
    const bool is_stray = !is_missing_number(text) && !is_quantity(text) && !text.empty();
    throw LineError(fmt::format("in column {}, {}{}", layout_.table.name_of(field), error.what(),
                                is_stray ? advice_on_word(field) : ""));
  }
}

std::string RowEncoder::advice_on_word(std::size_t field) const {
  std::string advice = "; correct it, or leave it empty if it is missing";
  if (field == layout_.table.weight)
    return "; a weight must be a number";
  if (!options_.encoding && std::ranges::count(layout_.table.chosen, field) == 0) {
    const auto column = static_cast<std::size_t>(std::ranges::find(layout_.sources, field) -
                                                 layout_.sources.begin());
    advice += fmt::format("; to leave the column out, give {}; if it holds categories, give {}",
                          option_to_drop(layout_.table.name_of(field)),
                          option_for_categories(encoding_, column));
  }
  return advice +
         (layout_.table.header.empty() ? "; if this line is a header, give `.header = 1`" : "");
}

bool RowEncoder::lacks_label(const Record& record, std::size_t field) const {
  const bool are_numbers = !layout_.types.empty() && layout_.types[field].kind != kind_category;
  return std::isnan(record.stored_number(field)) &&
         (are_numbers ? is_missing_number : is_missing)(record.fields[field]);
}

void RowEncoder::add_label(const Record& record, std::size_t field) {
  const std::string_view text = record.fields[field];
  if (const double plain = quick_number(text, sign_of(layout_.table.decimal));
      layout_.types.empty() && !std::isnan(plain)) {
    list.labels.add(plain);
  } else if (lacks_label(record, field)) {
    if (options_.missing == Missing::error)
      throw LineError("the label is missing; a file to predict on may leave out the whole column");
    list.labels.add(NAN);
  } else if (!layout_.types.empty() && layout_.types[field].kind != kind_category) {
    list.labels.add(value_of(record, source_of(field)));
  } else if (text.empty()) { // so it is stored
    list.labels.add(unusual_value(record, field));
  } else if (is_numeric(text)) {
    list.labels.add(to_finite(text, layout_.table.decimal));
  } else {
    list.labels.add_word(text);
  }
}

void RowEncoder::add_weight(const Record& record, std::size_t field) {
  const double weight = weights.emplace_back(value_of(record, source_of(field)));
  if (std::isnan(weight) || weight < 0)
    throw LineError(fmt::format("in column {}, the weight is {}; give 0 to leave a row out",
                                layout_.table.name_of(field), weight < 0 ? "negative" : "missing"));
}

void RowEncoder::add(const Record& record) {
  const std::vector<std::size_t>& labels = layout_.table.chosen;
  // Such a row must bring no category either.
  if (options_.contents != Contents::labels && options_.missing == Missing::fill &&
      options_.skips_unlabelled() &&
      std::ranges::any_of(labels, [&](std::size_t field) { return lacks_label(record, field); })) {
    ++unlabelled;
    return;
  }
  for (const std::size_t field : labels)
    add_label(record, field);
  if (const auto weight = layout_.table.weight)
    add_weight(record, *weight);
  if (sparse_)
    add_sparse(record);
  else
    add_dense(record);
  if (options_.keep_fields)
    keep_fields(record);
}

void RowEncoder::add_dense(const Record& record) {
  if (options_.gives_floats())
    for (const Source source : numbers_)
      list.floats.push_back(static_cast<float>(value_of(record, source)));
  else
    for (const Source source : numbers_)
      list.values.push_back(value_of(record, source));
  ++list.rows;
}

void RowEncoder::add_sparse(const Record& record) {
  categories_.clear();
  auto number = numbers_.begin();
  for (std::size_t column = 0; column < encoding_.roles.size(); ++column) {
    if (encoding_.roles[column] == kind_category) {
      add_category(column, record.fields[layout_.sources[column]]);
    } else if (encoding_.roles[column] != kind_label) {
      const double value = value_of(record, *number++);
      if (const Index feature = feature_named(prefixes_[column]); feature != no_index)
        list.add_entry(feature, value);
    }
  }
  for (std::size_t second = 1; encoding_.interactions == 2 && second < categories_.size(); ++second)
    for (std::size_t first = 0; first < second; ++first)
      if (const Index feature = feature_named(
              pair_.assign(categories_[first]).append(1, '\n').append(categories_[second]));
          feature != no_index)
        list.add_entry(feature, 1);
  list.end_sparse_row();
}

void RowEncoder::add_category(std::size_t column, std::string_view category) {
  const bool missing = is_missing(category);
  missing_categories[column] += missing ? 1 : 0;
  // All marks of a gap are one category. Under `one_hot`, each is a value like any other.
  const bool is_gap = missing && known_ == nullptr && !options_.one_hot;
  std::string& name = names_[column].assign(prefixes_[column]).append(is_gap ? "" : category);
  std::ranges::replace(name, '\n', '\r'); // a line end joins a pair
  Index feature = feature_named(name);
  if (missing && options_.missing == Missing::error && (is_gap || feature == no_index))
    throw LineError(fmt::format("in column {}, the value is missing",
                                layout_.table.name_of(layout_.sources[column])));
  if (feature == no_index) {
    feature = known_->stand_in(column, category);
    if (feature != no_index)
      name = encoding_.features[feature];
  }
  if (feature == no_index) {
    ++unknown_categories;
    return;
  }
  list.add_entry(feature, 1);
  categories_.push_back(name);
}

void RowEncoder::keep_fields(const Record& record) {
  std::string& line = lines.emplace_back();
  for (const std::size_t field : kept_fields_) {
    const std::string_view text = record.fields[field];
    // What is written has decimal points.
    const bool has_comma = (layout_.types.empty() ? layout_.table.decimal
                                                  : layout_.types[field].decimal) == Decimal::comma;
    const auto amount = has_comma && text.find_first_of(".,") != std::string_view::npos
                            ? to_amount(text, Decimal::comma)
                            : std::nullopt;
    if (amount)
      line += fmt::format("{}{}", amount->value, amount->unit);
    else
      std::ranges::remove_copy(text, std::back_inserter(line), '\0');
    line += '\0';
  }
}

} // namespace talus::io
