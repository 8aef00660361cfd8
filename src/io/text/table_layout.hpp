#pragma once

#include "io/text/line_reader.hpp"

#include <algorithm>

// Tables, whatever their columns mean. Most of this is about delimited text.
namespace talus::io {

/// How the lines of a table are built.
struct TableLayout {
  std::string path;                     ///< for messages
  std::string delimiter = {};           ///< empty for Parquet
  std::vector<std::string> header = {}; ///< empty if there is none
  std::size_t fields = 0;               ///< on every line, apart from empty ones at its end
  /// Of ratings, the fields of the row id, the column id and any value. Of samples, the labels'.
  std::vector<std::size_t> chosen = {};
  /// Of ratings, the field of their times, if those are wanted.
  std::optional<std::size_t> time = std::nullopt;
  /// Of samples, the fields that are passed over.
  std::vector<std::size_t> dropped = {};
  TextPosition body = {};
  std::optional<Decimal> decimal = Decimal::point;
  /// Whether the first field is text that may start like a comment. Every line with the right
  /// number of fields then counts.
  bool starts_with_text = false;
  std::vector<std::string> notes = {};
  /// Of samples, the field of their weights. It is among the dropped ones.
  std::optional<std::size_t> weight = std::nullopt;

  std::string describe() const;
  /// As an option could give it: the field's name, or else its number from 1.
  std::string name_of(std::size_t field) const;
  /// The field that `column` means: a number from 1, or a name in the header, in any letter case.
  std::size_t locate(const std::string& column) const;
  /// The fields that are neither chosen nor dropped.
  std::vector<std::size_t> other_fields() const;
  /// Whether a line's fields are data. Empty rows are not, nor is the header where part files
  /// repeat it, nor a database's count of its rows. Throws a LineError if they do not fit.
  bool admits(std::span<const std::string_view> line) const {
    const bool ordinary = line.size() == fields && !line[0].empty() &&
                          std::ranges::find(header, line[0]) == header.end();
    return ordinary || admits_odd(line);
  }

private:
  bool admits_odd(std::span<const std::string_view> line) const;
};

/// The top of a table, below any title.
struct TableHead {
  /// With no header and no chosen fields; its body starts at the first line.
  TableLayout layout;
  /// The first few lines that are neither empty nor comments.
  std::vector<std::vector<std::string>> lines;
  /// Whether the first is a header, if the user or the format says.
  std::optional<bool> has_header = std::nullopt;
  const TextFile* text = nullptr; ///< unless it is Parquet
  TextPosition after_first_line = {};
  /// The last line above them that starts with a comment sign and has as many fields, without the
  /// sign.
  std::vector<std::string> commented_fields = {};
  /// The first such line, or else the first line.
  TextPosition first_fitting_line = {};
  /// The fields that the format declares to hold categories, whatever their values look like.
  std::vector<std::size_t> categories = {};

  const std::vector<std::string>& fields() const { return lines.front(); }
  std::int64_t line_number() const { return layout.body.lines_before + 1; }
  /// The layout if the first line is the header.
  TableLayout with_header() const;
  /// Whether the first line's `field` comes again in that place soon, as the name in a header does
  /// not.
  bool recurs(std::size_t field) const;
  /// Whether the first line is the header that pandas gives columns without names: 0, 1, 2, ...,
  /// from the field `first` on.
  bool counts_columns(std::size_t first) const;
  /// Throws an Error about the first line.
  [[noreturn]] void fail(std::string_view cause) const;
};

/// Detects what the file's options leave open. On this rank alone.
TableHead read_table_head(const TextFile& file);

/// The one that the options give, or else the one that fits the first lines best.
std::string delimiter_of(const TextFile& file);

/// Whether `field` could name a column, and is no mistyped or missing value.
bool is_name(std::string_view field);

/// The fields of a line that starts with a comment sign, without the sign. None if it has a fault.
std::vector<std::string> split_comment(std::string_view line, const std::string& delimiter);

/// Whether a comment has the fields of a record, with a number among them.
bool resembles_record(std::string_view comment, const TableLayout& layout);

/// Calls `visit(fields)` for each line of the body that holds data. Returns how many comments
/// resemble such a line.
template <class Visit>
std::int64_t for_each_record(LineReader& reader, const TableLayout& layout, Visit visit) {
  FieldSplitter splitter(layout.delimiter);
  std::vector<std::string_view> plain(layout.fields);
  std::int64_t doubtful = 0;
  for (std::string_view line;;) {
    std::span<const std::string_view> fields = plain;
    if (!reader.next_plain(layout.delimiter, plain)) {
      if (!reader.next(line))
        return doubtful;
      const bool comment = is_comment(line);
      if (comment && !layout.starts_with_text) {
        doubtful += resembles_record(line, layout) ? 1 : 0;
        continue;
      }
      fields = splitter.split(line);
      if (comment && fields.size() != layout.fields)
        continue;
    }
    if (layout.admits(fields))
      visit(fields.first(layout.fields));
  }
}

} // namespace talus::io
