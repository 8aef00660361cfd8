#include "io/encoding.hpp"

#include "io/sample_table.hpp"

#include <talus/core/error.hpp>

#include <fmt/core.h>

#include <numeric>

namespace talus::detail {
namespace {

/// Categories may all be words, like a header. But a first line that is a sample has a label that
/// comes again.
bool label_recurs(const TextFile& file, const TableLayout& layout) {
  constexpr std::int64_t most_lines = 1000;
  const std::size_t label = layout.chosen[0];
  FieldSplitter splitter(layout.delimiter);
  bool recurs = false;
  scan_head(
      file,
      [&](std::string_view line, TextPosition position) {
        if (position.offset < layout.body.offset || is_comment(line))
          return true;
        const auto fields = splitter.split(line);
        recurs = label < fields.size() && fields[label] == layout.header[label] &&
                 !std::ranges::equal(fields, layout.header);
        return !recurs && position.lines_before < layout.body.lines_before + most_lines;
      },
      layout.delimiter);
  return recurs;
}

bool starts_with_header(const TableHead& head, const Encoding& encoding) {
  const auto is_known_name = [&](const std::string& field) {
    return !to_number(field) && std::ranges::count(encoding.names, lowercase(field), lowercase) > 0;
  };
  const bool has_numbers = encoding.roles.find(Encoding::number) != std::string::npos;
  return head.fields() == encoding.names || std::ranges::any_of(head.fields(), is_known_name) ||
         (has_numbers && looks_like_header(head));
}

std::vector<std::size_t> fields_named(const TableLayout& table, const std::string& name) {
  std::vector<std::size_t> found;
  for (std::size_t field = 0; field < table.fields; ++field)
    if (table.header[field].size() == name.size() &&
        lowercase(table.header[field]) == lowercase(name))
      found.push_back(field);
  return found;
}

void match_names(const TextFile& file, const Encoding& encoding, EncodedLayout& layout) {
  TableLayout& table = layout.table;
  for (std::size_t column = 0; column < encoding.roles.size(); ++column) {
    const auto found = fields_named(table, encoding.names[column]);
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
  if (table.chosen.empty() && table.fields == features + 1)
    table.chosen = {encoding.roles.find(Encoding::label)};
  if (table.fields != features + table.chosen.size())
    throw Error(fmt::format("{}: the file has {} columns, but training had {} and a label",
                            file.path(), table.fields, features));
  std::size_t field = 0;
  for (const char role : encoding.roles) {
    field += std::ranges::count(table.chosen, field);
    layout.sources.push_back(role == Encoding::label ? 0 : field++);
  }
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

EncodedLayout choose_encoding(const TextFile& file, const DatasetOptions& options,
                              Encoding& encoding) {
  SampleOptions reading{.label_column = options.label_column, .text = options.text};
  std::optional<bool>& header = reading.text.header;
  if (!reading.label_column.empty() && !to_integer(reading.label_column))
    header = header.value_or(true);
  TableLayout table = sample_layout(file, reading, Contents::features_and_label);
  if (!header && !table.header.empty() && label_recurs(file, table)) {
    header = false;
    table = sample_layout(file, reading, Contents::features_and_label);
  }
  if (table.fields < 2)
    throw Error(fmt::format("{}: expected features and a label, but the first line has one column; "
                            "see --skip-lines and --delimiter",
                            file.path()));
  encoding.roles.assign(table.fields, options.one_hot ? Encoding::category : Encoding::number);
  for (const std::string& column : options.numeric_columns)
    encoding.roles[locate_column(file, table, column)] = Encoding::number;
  encoding.roles[table.chosen[0]] = Encoding::label;
  encoding.names = table.header;
  encoding.interactions = options.interactions;
  std::vector<std::size_t> sources(table.fields);
  std::iota(sources.begin(), sources.end(), 0);
  return with_comment_like_samples({std::move(table), std::move(sources)}, read_table_head(file),
                                   encoding);
}

EncodedLayout match_encoding(const TextFile& file, const DatasetOptions& options,
                             const Encoding& encoding) {
  const TableHead head = read_table_head(file);
  EncodedLayout layout{locate_header(head, options.text.header, starts_with_header(head, encoding)),
                       {}};
  TableLayout& table = layout.table;
  if (!options.label_column.empty())
    table.chosen = {locate_column(file, table, options.label_column)};
  if (!table.header.empty() && !encoding.names.empty() && table.header != encoding.names)
    match_names(file, encoding, layout);
  else
    match_positions(file, encoding, layout);
  return with_comment_like_samples(std::move(layout), head, encoding);
}

} // namespace talus::detail
