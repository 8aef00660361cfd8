#include "data/schema/encoding.hpp"

#include "io/text/words.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <numeric>

namespace talus {

using namespace data;
using namespace io;

std::vector<std::int64_t> Encoding::label_columns() const {
  return label_order.empty() ? std::vector{static_cast<std::int64_t>(roles.find(kind_label))}
                             : label_order;
}

std::vector<std::int64_t> Encoding::columns_of_features() const {
  std::vector<std::int64_t> columns(roles.empty() ? width : 0);
  std::iota(columns.begin(), columns.end(), 0);
  for (const std::string_view name : features) {
    const std::int64_t number = to_integer(name.substr(0, name.find('='))).value_or(0);
    const bool is_single = name.find('\n') == std::string_view::npos;
    columns.push_back(is_single && number <= std::ssize(roles) && number > 0 ? number - 1 : -1);
  }
  for (std::int64_t column = 0; column < std::ssize(roles) && features.empty(); ++column)
    if (roles[column] != kind_label)
      columns.push_back(column);
  columns.resize(width, -1);
  return columns;
}

std::string Encoding::name_of(std::int64_t column) const {
  if (!names.empty() && !names[column].empty() && !to_integer(names[column]))
    return names[column];
  std::int64_t field = column;
  for (std::int64_t at = 0; at <= field && at < std::ssize(line); ++at)
    field += line[at] == kind_unused ? 1 : 0;
  return std::to_string(field + 1);
}

std::string Encoding::name_of_feature(std::int64_t feature, std::int64_t column) const {
  if (features.empty())
    return roles.empty() ? std::to_string(feature + first_index.value_or(1)) : name_of(column);
  const auto spelled = [&](std::string_view name) {
    const std::size_t equals = std::min(name.find('='), name.size());
    const std::int64_t number = to_integer(name.substr(0, equals)).value_or(0);
    if (number < 1 || number > std::ssize(roles))
      return std::string(name);
    return fmt::format("{}{}{}", name_of(number - 1), name.substr(equals),
                       equals + 1 == name.size() ? "(missing)" : "");
  };
  const std::string_view name = features[feature];
  const std::size_t joint = name.find('\n');
  return joint == std::string_view::npos
             ? spelled(name)
             : spelled(name.substr(0, joint)) + " & " + spelled(name.substr(joint + 1));
}

std::vector<std::string> Encoding::feature_names() const {
  Fields all;
  for (const std::int64_t column : columns_of_features())
    all.push_back(name_of_feature(std::ssize(all), column));
  return all;
}

std::vector<std::string> Encoding::folded_names() const {
  Fields folded;
  for (std::size_t column = 0; column < names.size(); ++column)
    if (roles[column] != kind_label)
      folded.push_back(fold_case(names[column]));
  return folded;
}

std::vector<std::int64_t> Encoding::count_features() const {
  std::vector<std::int64_t> counts(roles.size());
  for (const std::int64_t column :
       roles.empty() ? std::vector<std::int64_t>() : columns_of_features())
    if (column >= 0)
      ++counts[column];
  return counts;
}

std::vector<ColumnSummary> Encoding::describe() const {
  const std::vector<std::int64_t> counts = count_features();
  std::vector<ColumnSummary> columns;
  for (std::int64_t column = 0; column < std::ssize(roles); ++column) {
    const bool is_label = roles[column] == kind_label;
    const char kind = is_label && !classes.empty() ? char{kind_category} : roles[column];
    columns.push_back({name_of(column), is_label ? "label" : "feature", type_name(kind)});
    if (kind == kind_category)
      columns.back().range =
          fmt::format("{} values", is_label ? std::ssize(classes) : counts[column]);
  }
  return columns;
}

void data::require_same_features(const Encoding& training, const Encoding* own,
                                 const std::string& source) {
  if (own == nullptr || own == &training || training.roles.empty() ||
      (own->roles.empty() && !own->first_index))
    return;
  if (own->features != training.features || (!own->names.empty() && !training.names.empty() &&
                                             own->folded_names() != training.folded_names()))
    throw Error(source + ": the features are not those of training; read it with that encoding");
}

std::shared_ptr<const Encoding> data::with_classes(Encoding encoding,
                                                   const std::vector<std::string>& classes) {
  const bool are_numbers = std::ranges::all_of(classes, is_numeric);
  encoding.classes = are_numbers ? std::vector<std::string>() : classes;
  return std::make_shared<const Encoding>(std::move(encoding));
}

} // namespace talus
