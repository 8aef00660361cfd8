// Matching a test file, or the input of a prediction, to the columns of training.
#include "io/columns/roles.hpp"
#include "io/features/sample_layout.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <unordered_map>
#include <utility>

namespace talus::io {
namespace {

/// Positions, by name in lower case.
using NameIndex = std::unordered_map<std::string, std::vector<std::size_t>>;

NameIndex index_of(const std::vector<std::string>& names) {
  NameIndex index;
  for (std::size_t position = 0; position < names.size(); ++position)
    index[lowercase(names[position])].push_back(position);
  return index;
}

bool starts_with_header(const TableHead& head, const Encoding& encoding) {
  const std::vector<std::string>& line = head.fields();
  const NameIndex known = index_of(encoding.names);
  const auto known_names = std::ranges::count_if(line, [&](const std::string& field) {
    return !field.empty() && !to_number(field) && known.contains(lowercase(field));
  });
  // A category may be the name of its column, as "smoker" is.
  const bool is_named = known_names >= (encoding.has_categories() && line.size() > 2 ? 2 : 1);
  const bool has_numbers =
      encoding.roles.find_first_of({kind_number, kind_percentage, kind_time, kind_day_first_time,
                                    kind_month_first_time}) != std::string::npos;
  const bool has_gaps =
      std::any_of(line.begin() + (line[0].empty() ? 1 : 0), line.end(), is_missing);
  return line == encoding.names || is_named ||
         (has_numbers && !has_gaps && looks_like_header(head));
}

/// The fields that have the names of the labels of training. None unless all are there.
std::vector<std::size_t> find_labels(NameIndex& fields, const Encoding& encoding) {
  std::vector<std::string> names = encoding.outputs;
  for (const std::int64_t column : encoding.label_columns())
    if (encoding.outputs.empty())
      names.push_back(encoding.names[column]);
  std::vector<std::size_t> found;
  for (const std::string& name : names)
    if (const auto& places = fields[lowercase(name)]; !places.empty())
      found.push_back(places.back());
  return found.size() == names.size() ? found : std::vector<std::size_t>();
}

void match_names(const TableHead& head, const TableOptions& options, const Encoding& encoding,
                 EncodedLayout& layout) {
  TableLayout& table = layout.table;
  NameIndex fields = index_of(table.header);
  NameIndex columns = index_of(encoding.names);
  std::vector<bool> is_feature(table.fields);
  for (std::size_t column = 0; column < encoding.roles.size(); ++column) {
    if (encoding.roles[column] == kind_label) {
      layout.sources.push_back(0);
      continue;
    }
    // Columns that share a name match in their order.
    const std::string name = lowercase(encoding.names[column]);
    const std::vector<std::size_t>& found = fields[name];
    const std::vector<std::size_t>& alike = columns[name];
    const auto place =
        static_cast<std::size_t>(std::ranges::lower_bound(alike, column) - alike.begin());
    if (place >= found.size() || found.size() > alike.size())
      head.fail(fmt::format("training had a column {}, and this header has {}",
                            shown(encoding.names[column]),
                            found.size() > alike.size() ? "several" : "none"));
    if (found[place] == table.weight)
      throw OptionError("`.weight_column` names a column that is a feature of the model");
    layout.sources.push_back(found[place]);
    is_feature[found[place]] = true;
  }
  if (table.chosen.empty())
    table.chosen = find_labels(fields, encoding);
  std::erase_if(table.chosen, [&](std::size_t field) {
    return is_feature[field] && options.label_column.empty();
  });

  std::vector<std::size_t> spare = table.other_fields();
  std::erase_if(spare, [&](std::size_t field) {
    return is_feature[field] || names_an_id(table.header[field]);
  });
  if (table.chosen.empty() && spare.size() == 1 && encoding.label_order.empty() &&
      options.skips_unlabelled() && options.contents == Contents::features_and_label) {
    table.chosen = spare;
    table.notes.push_back(
        fmt::format("{}: the column {} is taken for the label, since no other could be", table.path,
                    shown(table.header[spare[0]])));
  }
}

/// Passes over the fields that training did, if the lines are built like those of training.
void drop_as_in_training(const TableOptions& options, const Encoding& encoding,
                         TableLayout& table) {
  std::string line = encoding.line;
  if (!table.dropped.empty() || line.find(Encoding::unused) == std::string::npos)
    return;
  if (line.size() != table.fields)
    std::erase(line, kind_label);
  if (line.size() != table.fields)
    return;
  if (line != encoding.line && table.fields == encoding.roles.size() &&
      options.contents != Contents::features) {
    table.notes.push_back(fmt::format(
        "{}: the lines are taken to have a label, and not the column that training passed over; if "
        "they have that, give `.dropped_columns = {}`",
        table.path, line.find(Encoding::unused) + 1));
    return;
  }
  for (std::size_t field = 0; field < line.size(); ++field)
    if (line[field] == Encoding::unused && std::ranges::count(table.chosen, field) == 0)
      table.dropped.push_back(field);
}

void match_positions(const TableOptions& options, const Encoding& encoding, EncodedLayout& layout) {
  TableLayout& table = layout.table;
  drop_as_in_training(options, encoding, table);
  const std::vector<std::int64_t> labels = encoding.label_columns();
  const std::size_t features = encoding.roles.size() - labels.size();
  if (const auto used = table.other_fields();
      table.chosen.empty() && used.size() == encoding.roles.size()) {
    for (const std::int64_t column : labels)
      table.chosen.push_back(used[column]);
    for (const std::size_t field : used)
      if (labels.size() == 1 && !table.header.empty() &&
          is_one_of(table.header[field], {"label", "target", "class"}))
        table.chosen = {field};
  }
  const std::vector<std::size_t> others = table.other_fields();
  if (others.size() != features)
    throw Error(fmt::format(
        "{}: the file has {} columns, but training had {} and a label; see also `.dropped_columns`",
        table.path, table.fields - table.dropped.size(), features));
  auto next = others.begin();
  for (const char role : encoding.roles)
    layout.sources.push_back(role == kind_label ? 0 : *next++);
}

} // namespace

EncodedLayout match_encoding(const TableHead& head, const TableOptions& options,
                             const Encoding& encoding) {
  EncodedLayout layout{locate_header(head, starts_with_header(head, encoding), options)};
  TableLayout& table = layout.table;
  // A script may give the same label for files with and without one.
  const std::size_t features = encoding.roles.size() - encoding.label_columns().size();
  if (!options.label_column.empty() && table.other_fields().size() != features)
    table.chosen = locate_labels(table, options.label_column);
  if (!table.header.empty() && !encoding.names.empty())
    match_names(head, options, encoding, layout);
  else
    match_positions(options, encoding, layout);
  if (options.contents == Contents::features)
    table.chosen.clear();
  return layout;
}

} // namespace talus::io
