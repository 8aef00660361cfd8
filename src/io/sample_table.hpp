#pragma once

#include "io/fields.hpp"
#include "io/table_layout.hpp"

#include <talus/io/samples.hpp>

// Delimited text with a sample on each line.
namespace talus::detail {

/// What the text holds.
enum class Contents : std::uint8_t { features_and_label, features, labels };

/// Whether the first line looks like a header, judged by itself.
bool looks_like_header(const TableHead& head);

/// Finds the header and the body. `header` is the user's word, and `guess` is about the first plain
/// line. NumPy writes its header as a comment above that.
TableLayout locate_header(const TableHead& head, std::optional<bool> header, bool guess);

/// `chosen` holds the fields that are labels. On this rank alone.
TableLayout sample_layout(const TextFile& file, const SampleOptions& options, Contents contents);

/// Calls `visit(fields)` for each line that holds a sample. If the first field `is_text`, which may
/// start like a comment, every line with the right number of fields does.
template <class Visit>
void for_each_sample(LineReader& reader, const TableLayout& layout, Visit visit,
                     bool is_text = false) {
  FieldSplitter splitter(layout.delimiter);
  for (std::string_view line; reader.next(line);) {
    if (is_comment(line) && !is_text)
      continue;
    const auto fields = splitter.split(line);
    if (is_empty_row(fields) || (fields.size() != layout.fields && is_comment(line)))
      continue;
    layout.require_fields(fields.size());
    visit(fields);
  }
}

} // namespace talus::detail
