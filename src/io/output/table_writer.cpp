#include "io/output/table_writer.hpp"

#include "core/kokkos/profiling.hpp"
#include "io/text/fields.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <utility>

namespace talus {
using namespace io;

std::string io::csv_text(std::string_view field) {
  const std::size_t first = field.find_first_not_of(" \t\r\n");
  const bool formula = first != std::string_view::npos && field.find_first_of("=+-@") == first &&
                       !std::isfinite(to_number(field).value_or(NAN));
  // Semicolons and tabs separate cells in some spreadsheets.
  if (!formula && field.find_first_of(",;\t\"\r\n") == std::string_view::npos &&
      !field.starts_with(' ') && !field.ends_with(' ') && !starts_with_comment_sign(field))
    return std::string(field);
  std::string text = formula ? "\"'" : "\"";
  for (const char c : field)
    text.append(c == '"' ? 2 : 1, c);
  return text + '"';
}

std::string io::json_text(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

TableWriter::Line& TableWriter::Line::cell(std::string_view written) {
  text_.append(output_.before_[column_]).append(written);
  if (++column_ == output_.before_.size()) {
    text_ += output_.format_ == TableFormat::csv ? "\n" : "}\n";
    column_ = 0;
  }
  return *this;
}

TableWriter::Line& TableWriter::Line::text(std::string_view value) {
  return cell(output_.format_ == TableFormat::csv ? csv_text(value) : json_text(value));
}

TableWriter::Line& TableWriter::Line::number(double value) {
  return cell(std::isfinite(value) || output_.format_ == TableFormat::csv ? fmt::to_string(value)
                                                                          : "null");
}

TableWriter::Line& TableWriter::Line::number(float value) {
  return std::isfinite(value) ? cell(fmt::to_string(value)) : number(double{value});
}

TableWriter::Line& TableWriter::Line::integer(std::int64_t value) {
  return cell(fmt::to_string(value));
}

TableWriter::TableWriter(const Context& context, const std::string& path, TableFormat format,
                         const std::vector<std::string>& columns)
    : TableWriter(std::make_shared<Output>(context, path), format, columns) {}

TableWriter::TableWriter(std::shared_ptr<Output> output, TableFormat format,
                         const std::vector<std::string>& columns)
    : output_(std::move(output)), format_(format) {
  std::string header;
  for (const std::string& name : columns) {
    if (format == TableFormat::csv)
      header += before_.emplace_back(before_.empty() ? "" : ",") + csv_text(name);
    else
      before_.push_back(fmt::format("{}{}:", before_.empty() ? '{' : ',', json_text(name)));
  }
  if (format == TableFormat::csv)
    output_->text.append(header + '\n');
}

void TableWriter::append(std::int64_t count, const std::function<void(std::int64_t, Line&)>& fill) {
  const ProfilingRegion region("talus::io::write_table");
  output_->text.append_items(count, [&](std::int64_t i, std::string& text) {
    Line line(*this, text);
    fill(i, line);
  });
}

void TableWriter::commit() {
  output_->text.commit();
}

} // namespace talus
