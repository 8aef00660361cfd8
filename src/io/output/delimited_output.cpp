#include "io/output/delimited_output.hpp"

#include "io/features/classes.hpp"
#include "io/features/dataset_rows.hpp"
#include "io/features/encoding.hpp"
#include "io/features/table.hpp"
#include "io/output/table_writer.hpp"

#include <fmt/format.h>

namespace talus::io {
namespace {

/// Each cell is followed by the delimiter, until `end_line` replaces the last one.
void add_cell(std::string& text, char delimiter, std::string_view field) {
  // A spreadsheet reads -$5 as a number, and not as a formula.
  const bool is_amount =
      field.starts_with('-') && (to_amount(field, Decimal::point) || field == "-");
  text += is_amount ? fmt::format("{0}{1}{0}",
                                  field.find(',') == std::string_view::npos ? "" : "\"", field)
                    : csv_text(field);
  text += delimiter;
}

void end_line(std::string& text) {
  text.back() = '\n';
}

void add_header(TextOutput& output, char delimiter, const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names)
    add_cell(text, delimiter, name);
  if (!text.empty())
    end_line(text);
  output.append(text);
}

/// As in "age" or "colour=red". None unless the file had a header.
std::vector<std::string> feature_headings(const Dataset& data) {
  if (!data.encoding || data.encoding->names.empty() || data.encoding->width != data.columns())
    return {};
  const Encoding& encoding = *data.encoding;
  std::vector<std::string> names;
  for (const std::int64_t column : encoding.columns_of_features()) {
    std::string name = encoding.features.empty() ? "" : encoding.features[names.size()];
    std::ranges::replace(name, '\n', '&');
    names.push_back(column < 0 ? name
                               : encoding.names[column] +
                                     name.substr(std::min(name.find('='), name.size())));
  }
  return names;
}

} // namespace

void write_delimited(const Communicator& comm, const Destination& destination, char delimiter,
                     const RatingsData& data) {
  const auto rows = data.rows.ids.names_of(comm, data.rows.index_of_slot);
  const auto columns = data.columns.ids.names_of(comm, data.columns.index_of_slot);
  TextOutput output(comm, destination);
  if (const std::size_t count = data.has_values ? 3 : 2;
      data.headings.size() >= count && std::ranges::all_of(data.headings, is_name))
    add_header(output, delimiter,
               {data.headings.begin(), data.headings.begin() + static_cast<std::ptrdiff_t>(count)});
  int next_piece = 0;
  std::vector<Entry> piece;
  std::span<const Entry> rest;
  output.append_items(data.entries.size(), [&](std::int64_t, std::string& text) {
    while (rest.empty())
      rest = piece = data.entries.copy_piece(next_piece++);
    add_cell(text, delimiter, rows[rest.front().row]);
    add_cell(text, delimiter, columns[rest.front().column]);
    if (data.has_values)
      add_cell(text, delimiter, fmt::to_string(rest.front().value));
    end_line(text);
    rest = rest.subspan(1);
  });
  output.commit();
}

void write_delimited(const Communicator& comm, const Destination& destination, char delimiter,
                     const Dataset& data) {
  require_consistent(comm, data);
  const Origin* origin = data.origin.get();
  const bool has_lines =
      comm.sum(origin != nullptr && std::ssize(origin->lines) == data.rows() ? 0 : 1) == 0;
  const bool adds_label = data.labels && !(has_lines && origin->lines_have_labels);
  std::vector<std::string> header = has_lines ? origin->header : feature_headings(data);
  if (adds_label && !header.empty())
    header.push_back(data.encoding && data.encoding->outputs.size() == 1 ? data.encoding->outputs[0]
                                                                         : "label");
  if (!has_lines && data.columns() > longest_line / 2)
    throw Error(
        fmt::format("{}: {} features make lines too long to read back; write the binary form",
                    destination.path, data.columns()));

  TextOutput output(comm, destination);
  add_header(output, delimiter, header);
  const Features features = features_of(data);
  std::vector<double> values;
  output.append_items(data.rows(), [&](std::int64_t row, std::string& text) {
    for (std::string_view rest = has_lines ? origin->lines[row] : std::string_view(); !rest.empty();
         rest.remove_prefix(rest.find('\0') + 1))
      add_cell(text, delimiter, rest.substr(0, rest.find('\0')));
    values.assign(has_lines ? 0 : data.columns(), 0);
    if (!has_lines)
      for_each_value(
          features, {row, row + 1},
          [&](std::int64_t, std::int64_t feature, double value) { values[feature] += value; });
    for (const double value : values)
      text += fmt::format("{}{}", value, delimiter); // format_to does not compile for SYCL
    if (adds_label && data.labels)
      add_cell(text, delimiter, label_name(data.label_names, (*data.labels)(row)));
    if (!text.empty())
      end_line(text);
  });
  output.commit();
}

} // namespace talus::io
