#include "io/output/record_output.hpp"

#include "io/text/fields.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>

namespace talus::io {

std::string csv_text(std::string_view field) {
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

std::string json_text(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

RecordOutput::Line& RecordOutput::Line::cell(std::string_view written) {
  text_.append(output_.before_[column_]).append(written);
  if (++column_ == output_.before_.size()) {
    text_ += output_.format_ == TableFormat::csv ? "\n" : "}\n";
    column_ = 0;
  }
  return *this;
}

RecordOutput::Line& RecordOutput::Line::text(std::string_view value) {
  return cell(output_.format_ == TableFormat::csv ? csv_text(value) : json_text(value));
}

RecordOutput::Line& RecordOutput::Line::number(double value) {
  return cell(std::isfinite(value) || output_.format_ == TableFormat::csv ? fmt::to_string(value)
                                                                          : "null");
}

RecordOutput::Line& RecordOutput::Line::number(float value) {
  return std::isfinite(value) ? cell(fmt::to_string(value)) : number(double{value});
}

RecordOutput::Line& RecordOutput::Line::integer(std::int64_t value) {
  return cell(fmt::to_string(value));
}

RecordOutput::RecordOutput(const Communicator& comm, const Destination& destination,
                           TableFormat format, const std::vector<std::string>& columns)
    : output_(comm, destination), format_(format) {
  std::string header;
  for (const std::string& name : columns) {
    if (format == TableFormat::csv)
      header += before_.emplace_back(before_.empty() ? "" : ",") + csv_text(name);
    else
      before_.push_back(fmt::format("{}{}:", before_.empty() ? '{' : ',', json_text(name)));
  }
  if (format == TableFormat::csv)
    output_.append(header + '\n');
}

void RecordOutput::append(std::int64_t count,
                          const std::function<void(std::int64_t, Line&)>& fill) {
  output_.append_items(count, [&](std::int64_t i, std::string& text) {
    Line line(*this, text);
    fill(i, line);
  });
}

} // namespace talus::io
