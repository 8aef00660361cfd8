#include "io/sample_table.hpp"

#include <fmt/core.h>

#include <utility>

namespace talus::detail {
namespace {

bool names_label(const std::string& name) {
  const std::string word = lowercase(name);
  return word == "label" || word == "target" || word == "class" || word == "y";
}

} // namespace

bool looks_like_header(const TableHead& head) {

  const bool lone_word =
      head.fields().size() == 1 &&
      !(head.lines.size() > 1 && head.lines[1].size() == 1 && is_numeric(head.lines[1][0]));
  const bool named_label =
      std::ranges::any_of(head.fields(), [](const auto& f) { return f != "y" && names_label(f); });
  return named_label || (!lone_word && std::ranges::none_of(head.fields(), is_numeric));
}

TableLayout locate_header(const TableHead& head, std::optional<bool> header, bool guess) {
  const auto& commented = head.commented_fields;
  const bool could_name =
      !guess && !commented.empty() && std::ranges::none_of(commented, is_numeric);
  // Any comment is words with blanks between.
  const bool likely = head.layout.delimiter != " " || std::ranges::any_of(commented, names_label);
  if (could_name && header.value_or(likely)) {
    TableLayout layout = head.layout;
    layout.header = commented;
    return layout;
  }
  return header.value_or(guess) ? head.with_header() : head.layout;
}

TableLayout sample_layout(const TextFile& file, const SampleOptions& options, Contents contents) {
  const TableHead head = read_table_head(file);
  TableLayout layout = locate_header(head, options.text.header, looks_like_header(head));
  const auto counts_columns = [n = 0](const std::string& field) mutable {
    return field == std::to_string(n++);
  };
  if (!options.text.header && layout.fields > 2 &&
      std::ranges::all_of(head.fields(), counts_columns))
    file.fail(head.line_number(), "the first line counts 0, 1, 2, ...; if it is a header, give "
                                  "--header 1, and otherwise --header 0");
  if (!layout.header.empty() && layout.header[0].empty())
    file.fail(layout.body.lines_before,
              "the first column has no name, so it may be a line counter; remove it");
  for (const std::string& name : layout.header) {
    if (contents == Contents::labels && lowercase(name) == "id")
      file.fail(layout.body.lines_before,
                "every column of a file of labels is a label, so remove 'id'");
    if (contents == Contents::features && name != "y" && names_label(name))
      file.fail(layout.body.lines_before,
                fmt::format("{} would be a feature, since the labels come from another file",
                            shown(name)));
  }
  if (contents == Contents::labels) {
    for (std::size_t field = 0; field < layout.fields; ++field)
      layout.chosen.push_back(field);
  } else if (contents == Contents::features_and_label &&
             std::cmp_not_equal(layout.fields, options.unlabelled_columns)) {
    // A y after the first column may be a coordinate.
    const auto named =
        std::find_if(layout.header.rbegin(), layout.header.rend(), [&](const auto& name) {
          return names_label(name) && (lowercase(name) != "y" || &name == layout.header.data());
        });
    const bool has_name = named != layout.header.rend();
    const std::size_t usual = has_name ? layout.header.rend() - named - 1 : layout.fields - 1;
    layout.chosen = {
        options.label_column.empty() ? usual : locate_column(file, layout, options.label_column)};
  }
  return layout;
}

} // namespace talus::detail
