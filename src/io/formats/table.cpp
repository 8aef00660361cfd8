#include "io/formats/table.hpp"

#include "io/text/fields.hpp"

#include <fmt/ranges.h>

namespace talus::io {

std::string Table::name_of(std::size_t column) const {
  const std::string& name = columns[column].name;
  const bool is_usable =
      !name.empty() && !to_integer(name) && name.find_first_of(",`") == std::string::npos &&
      name == printable(name, "") && std::ranges::count(columns, name, &Column::name) == 1;
  return is_usable ? name : std::to_string(column + 1);
}

std::size_t Table::locate(const std::string& name) const {
  const auto number = to_integer(name);
  if (number && *number >= 1 && std::cmp_less_equal(*number, columns.size()))
    return *number - 1;
  const bool is_exact = std::ranges::count(columns, name, &Column::name) > 0;
  const auto matches = [&](const Column& column) {
    return is_exact ? column.name == name : fold_case(column.name) == fold_case(name);
  };
  if (std::ranges::count_if(columns, matches) > 1)
    throw Error(
        fmt::format("{}: several columns are called {}; give its number", source, shown(name)));
  if (const auto named = std::ranges::find_if(columns, matches); named != columns.end())
    return named - columns.begin();
  Fields names(has_header ? columns.size() : 0);
  for (std::size_t column = 0; column < names.size(); ++column)
    names[column] = printable(columns[column].name, "");
  throw Error(fmt::format(
      "{}: there is no column {}; the file has {} columns{}{}", source, shown(name), columns.size(),
      has_header ? ": " : ", and no header unless `.header = 1` says so", fmt::join(names, ", ")));
}

void Table::fail(std::string_view cause) const {
  throw Error(fmt::format("{}: {}", top, cause));
}

} // namespace talus::io
