#include "io/text/dialect.hpp"

#include "io/text/foreign_files.hpp"
#include "io/text/values.hpp"

#include <talus/core/error.hpp>

#include <fmt/ranges.h>

#include <map>
#include <set>

namespace talus::io {
namespace {

class DialectProof {
public:
  DialectProof(const TextFile& file, const HeaderHints& hints)
      : file_(file), options_(file.options()), hints_(hints), sample_(prove_syntax(file)),
        rows_(sample_.rows), dialect_{sample_.syntax, sample_.may_lack_quoting()} {}

  Dialect prove() && {
    if (rows_.empty())
      throw Error(fmt::format("{}: the file has no entries{}", file_.path(),
                              file_.size() > TextFile::head_bytes ? " in its first 4 MiB" : ""));
    dialect_.body = file_.start();
    if (!options_.skip_lines && options_.header.value_or(true))
      skip_title();
    dialect_.first_line = line(0).position.lines_before + 1;
    std::vector<std::size_t> lengths(rows_.size());
    std::ranges::transform(rows_, lengths.begin(), &Fields::size);
    dialect_.is_ragged = std::ranges::min(lengths) > 0 && options_.header != true &&
                         are_ragged(lengths) &&
                         judge_first_line(rows_[0], rows_.subspan(1), hints_) != FirstLine::header;
    dialect_.width = dialect_.is_ragged ? std::ranges::max(lengths) : find_width();
    if (!dialect_.is_ragged)
      find_header();
    dialect_.decimal = options_.decimal ? options_.decimal : find_decimal();
    dialect_.first_rows.assign(rows_.begin(), rows_.end());
    return std::move(dialect_);
  }

private:
  const TextSample::Line& line(std::size_t row) const {
    return sample_.lines[sample_.rows.size() - rows_.size() + row];
  }

  bool is_header(const Fields& first, std::span<const Fields> below) const {
    return judge_first_line(first, below, hints_) < FirstLine::unknown;
  }

  void note(std::string_view text) {
    dialect_.notes.push_back(fmt::format("{}: {}", file_.path(), text));
  }

  /// A title stands above a header, and is not built like it.
  void skip_title() {
    constexpr std::size_t longest = 10;
    const auto filled = [](const Fields& row) { return row.size() - std::ranges::count(row, ""); };
    for (std::size_t at = 1; at <= longest && at + 1 < rows_.size(); ++at) {
      const Fields& header = rows_[at];
      const auto is_title = [&](const Fields& row) {
        return (filled(row) + (sample_.fits(row) && row[0].empty() ? 1 : 0) < filled(header) ||
                used_width(row) > header.size()) &&
               (row.empty() || !std::ranges::all_of(row, is_numeric));
      };
      if (filled(header) > 1 && rows_[at + 1].size() >= used_width(header) &&
          std::ranges::all_of(rows_.first(at), is_title) &&
          is_header(header, rows_.subspan(at + 1))) {
        rows_ = rows_.subspan(at);
        sample_.above.clear();
        has_title_ = true;
        note(fmt::format("what stands above the header in line {} is taken for a title; if it is "
                         "not, give `.skip_lines = 0`",
                         line(0).position.lines_before + 1));
        return;
      }
    }
  }

  /// R's write.table gives the names of the rows no field in the header.
  bool lacks_heading_of_row_names() const {
    std::set<std::string> names;
    const auto is_named = [&](const Fields& row) {
      // Any title is words with blanks between.
      return row.size() == rows_[0].size() + 1 && names.insert(row[0]).second &&
             (sample_.syntax.delimiter != " " || sample_.quoted > 0 || to_integer(row[0]));
    };
    return rows_.size() > 1 && rows_[0].size() > 1 && options_.header != false &&
           std::ranges::any_of(rows_, [&](const Fields& row) { return !sample_.fits(row); }) &&
           std::ranges::none_of(rows_[0], is_quantity) &&
           std::ranges::all_of(rows_.subspan(1), is_named);
  }

  std::size_t find_width() {
    const Fields& first = rows_[0];
    dialect_.has_row_names = lacks_heading_of_row_names();
    if (dialect_.has_row_names) {
      note(fmt::format("the header has {} names and the rows have {} fields, so the first field is "
                       "taken for row names",
                       first.size(), first.size() + 1));
      return first.size() + 1;
    }
    if (first.empty() || sample_.fits(first)) // reading will name a fault
      return std::max<std::size_t>(sample_.width, 1);
    const bool is_like_first = std::ranges::count(rows_, first.size(), &Fields::size) > 1;
    if (!has_title_ && sample_.leading < rows_.size() &&
        (!is_like_first || first.size() <= sample_.width))
      file_.fail(dialect_.first_line,
                 fmt::format("this line has {} field{}, and the next lines have {}; if it is a "
                             "title, give `.skip_lines = {}`",
                             first.size(), first.size() == 1 ? "" : "s", sample_.width,
                             line(sample_.leading).position.lines_before));
    return used_width(first);
  }

  /// NumPy writes its header as a comment. But ids may start with a comment sign too. Returns
  /// whether the first row is among the lines that do.
  bool read_comments_above(Fields& header) {
    for (const auto& [place, text] : sample_.above) {
      const Fields fields = split_comment(text, sample_.syntax);
      const bool fits = fields.size() == dialect_.width;
      int weight = 0;
      for (const std::string& field : fields)
        weight += hints_.weight_of(field);
      const bool names =
          fits && std::ranges::none_of(fields, is_quantity) && is_header(fields, rows_);
      if (fits && !names && !is_comment(text))
        return true;
      // Any comment is words with blanks between.
      if (names && (sample_.syntax.delimiter != " " || options_.header == true || weight > 1))
        header = fields;
      if (names || !is_comment(text))
        dialect_.body = place.next;
    }
    return false;
  }

  void find_header() {
    Fields commented;
    if (read_comments_above(commented) && options_.header != true)
      return;
    Fields first = rows_[0];
    if (dialect_.has_row_names)
      first.emplace(first.begin());
    first.resize(dialect_.width);
    FirstLine verdict = judge_first_line(first, rows_.subspan(1), hints_);
    if (!commented.empty() && verdict != FirstLine::header && options_.header != false) {
      dialect_.header = commented;
      return;
    }
    if (options_.header || has_title_ || dialect_.has_row_names || rows_[0].empty())
      verdict = options_.header.value_or(!rows_[0].empty()) ? FirstLine::header : FirstLine::row;
    const std::string text = shown(fmt::to_string(fmt::join(first, sample_.syntax.delimiter)));
    if (verdict == FirstLine::unknown)
      file_.fail(dialect_.first_line,
                 fmt::format("the first line is {}; if it is a header, give `.header = 1`, and "
                             "otherwise `.header = 0`",
                             text));
    const bool has_header = verdict < FirstLine::unknown;
    if (verdict == FirstLine::likely_header || verdict == FirstLine::likely_row)
      note(fmt::format("the first line, {}, is read as a {}; if it is not, give `.header = {:d}`",
                       text, has_header ? "header" : "row", !has_header));
    if (!has_header)
      return;
    if (rows_.size() > 3 && rows_[1] != rows_[0] && rows_[1].size() > 1 &&
        std::ranges::none_of(rows_[1], is_quantity) &&
        judge_first_line(rows_[1], rows_.subspan(2), {}) == FirstLine::header && !options_.header &&
        std::ranges::any_of(rows_[2], is_numeric))
      file_.fail(dialect_.first_line,
                 fmt::format("{} stands above what looks like a header; remove one of the two, or "
                             "give `.skip_lines = {}`",
                             text, line(1).position.lines_before));
    dialect_.header = first;
    dialect_.body = line(0).next;
    rows_ = rows_.subspan(1);
  }

  /// Nothing unless the numbers prove one sign, and only that.
  std::optional<Decimal> find_decimal() const {
    std::set<Decimal> proofs;
    std::optional<std::pair<std::size_t, std::string>> grouped; // a row, and a number like 1.500
    for (std::size_t row = 0; row < rows_.size(); ++row)
      for (const std::string& field : rows_[row]) {
        if (const auto sign = decimal_sign_of(field))
          proofs.insert(*sign);
        else if (!grouped && field.find('.') != std::string::npos && to_number(field))
          grouped = {row, field};
      }
    // Semicolons come from the countries where points group thousands.
    if (sample_.syntax.delimiter == ";" && grouped && proofs.empty())
      file_.fail(line(grouped->first).position.lines_before + 1,
                 fmt::format("the point in {} could group thousands; if it is the decimal sign, "
                             "give `.decimal = point`, and otherwise `.decimal = comma`",
                             shown(grouped->second)));
    return proofs.size() == 1 ? std::optional(*proofs.begin()) : std::nullopt;
  }

  const TextFile& file_;
  const TextOptions& options_;
  const HeaderHints& hints_;
  TextSample sample_;
  std::span<const Fields> rows_; ///< those of the sample that are not yet passed
  Dialect dialect_;
  bool has_title_ = false;
};

} // namespace

Dialect prove_dialect(const TextFile& file, const HeaderHints& hints) {
  if (file.options().delimiter.empty()) // which would be the user's word that this is a table
    require_table(file);
  return DialectProof(file, hints).prove();
}

bool are_ragged(const std::vector<std::size_t>& lengths) {
  std::map<std::size_t, std::size_t> counts;
  for (const std::size_t length : lengths)
    ++counts[length];
  return (counts.size() > 2 || lengths.size() > 10) && std::ranges::all_of(counts, [&](auto one) {
           return 4 * one.second <= 3 * lengths.size();
         });
}

Fields split_comment(std::string_view line, const Syntax& syntax) try {
  FieldSplitter splitter(syntax);
  const auto fields =
      splitter.split(line.substr(std::min(line.find_first_not_of("#% \t"), line.size())));
  return {fields.begin(), fields.end()};
} catch (const LineError&) {
  return {};
}

} // namespace talus::io
