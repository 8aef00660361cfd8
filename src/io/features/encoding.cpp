#include "io/features/encoding.hpp"

#include "io/features/sample_layout.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <unordered_map>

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
  const NameIndex known = index_of(encoding.names);
  const auto is_known_name = [&](const std::string& field) {
    return !to_number(field) && known.contains(lowercase(field));
  };
  const bool has_numbers = encoding.roles.find(Encoding::number) != std::string::npos;
  return head.fields() == encoding.names || std::ranges::any_of(head.fields(), is_known_name) ||
         (has_numbers && looks_like_header(head));
}

void match_names(const TextFile& file, const Encoding& encoding, EncodedLayout& layout) {
  TableLayout& table = layout.table;
  NameIndex fields = index_of(table.header);
  for (std::size_t column = 0; column < encoding.roles.size(); ++column) {
    const std::vector<std::size_t>& found = fields[lowercase(encoding.names[column])];
    const bool label = encoding.roles[column] == Encoding::label;
    if (found.size() > 1 || (found.empty() && !label))
      file.fail(table.body.lines_before,
                fmt::format("training had a column {}, and this header has {}",
                            shown(encoding.names[column]), found.empty() ? "none" : "several"));
    if (label && table.chosen.empty())
      table.chosen = found;
    layout.sources.push_back(label ? 0 : found[0]);
  }
}

void match_positions(const TextFile& file, const Encoding& encoding, EncodedLayout& layout) {
  TableLayout& table = layout.table;
  const std::size_t features = encoding.roles.size() - 1;
  if (const auto others = table.other_fields();
      table.chosen.empty() && others.size() == features + 1)
    table.chosen = {others[encoding.roles.find(Encoding::label)]};
  const std::vector<std::size_t> others = table.other_fields();
  if (others.size() != features)
    throw Error(fmt::format(
        "{}: the file has {} columns, but training had {} and a label; see also `.dropped_columns`",
        file.path(), table.fields - table.dropped.size(), features));
  auto next = others.begin();
  for (const char role : encoding.roles)
    layout.sources.push_back(role == Encoding::label ? 0 : *next++);
}

/// A category like "# of items" must not make its line a comment, not even at the top.
EncodedLayout with_comment_like_samples(EncodedLayout layout, const TableHead& head,
                                        const Encoding& encoding) {
  for (std::size_t column = 0; column < encoding.roles.size(); ++column)
    if (encoding.roles[column] == Encoding::category && layout.sources[column] == 0)
      layout.table.starts_with_text = true;
  if (layout.table.starts_with_text && layout.table.header.empty())
    layout.table.body = head.first_fitting_line;
  return layout;
}

} // namespace

EncodedLayout choose_encoding(const TextFile& file, const TableOptions& options,
                              Encoding& encoding) {
  TableLayout table = sample_layout(file, options);
  if (options.contents == Contents::features_and_label && !options.may_lack_features &&
      table.other_fields().empty())
    throw Error(fmt::format("{}: expected features and a label, but the first line has one column; "
                            "see `.skip_lines` and `.delimiter`",
                            file.path()));
  std::string roles(table.fields, options.one_hot ? Encoding::category : Encoding::number);
  for (const std::string& column : options.numeric_columns)
    roles[locate_column(file, table, column)] = Encoding::number;
  std::vector<std::size_t> sources = table.other_fields();
  for (const std::size_t label : table.chosen) {
    roles[label] = Encoding::label;
    sources.push_back(label);
  }
  std::ranges::sort(sources);
  for (const std::size_t field : sources) {
    encoding.roles += roles[field];
    if (!table.header.empty())
      encoding.names.push_back(table.header[field]);
  }
  if (table.chosen.empty()) { // a later file may have its label at the end
    encoding.roles += Encoding::label;
    sources.push_back(0);
    if (!table.header.empty())
      encoding.names.emplace_back("label");
  }
  encoding.interactions = options.interactions;
  return with_comment_like_samples({std::move(table), std::move(sources)}, read_table_head(file),
                                   encoding);
}

EncodedLayout match_encoding(const TextFile& file, const TableOptions& options,
                             const Encoding& encoding) {
  const TableHead head = read_table_head(file);
  EncodedLayout layout{locate_header(head, options.text.header, starts_with_header(head, encoding)),
                       {}};
  TableLayout& table = layout.table;
  drop_columns(file, options.dropped_columns, table);
  if (!options.label_column.empty())
    table.chosen = {locate_column(file, table, options.label_column)};
  if (!table.header.empty() && !encoding.names.empty() && table.header != encoding.names)
    match_names(file, encoding, layout);
  else
    match_positions(file, encoding, layout);
  return with_comment_like_samples(std::move(layout), head, encoding);
}

} // namespace talus::io
