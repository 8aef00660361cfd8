#include "core/kokkos/host_threads.hpp"
#include "io/formats/table.hpp"
#include "io/text/dialect.hpp"

#include <fmt/format.h>

#include <bitset>
#include <numeric>

namespace talus::io {
namespace {

class TextRows final : public Rows {
public:
  TextRows(const TextFile& file, const Dialect& dialect, const std::vector<Use>& uses,
           LineReader& reader)
      : Rows(std::max(uses.size(), dialect.width)), file_(file), dialect_(dialect), reader_(reader),
        splitter_(dialect.syntax), takes_any_length_(uses.empty()),
        starts_with_category_(!uses.empty() && uses[0] == Use::category) {
    for (const std::string& name : dialect.header)
      initials_.set(static_cast<unsigned char>(name[0]));
    if (width_ > dialect.width) // a batch must not reach into another folder
      capacity_ = 1;
  }

  std::int64_t doubtful_comments = 0; ///< which are built like rows

private:
  std::size_t fill() override {
    const auto split = [this, delimiter = std::string_view(dialect_.syntax.delimiter),
                        texts = texts_.data(), stride = width_,
                        width = dialect_.width](const char* line, std::size_t row) {
      const std::span fields(texts + row * stride, width);
      const char* next = split_plain_line(line, delimiter, fields);
      return next != nullptr && is_heading(fields[0]) ? nullptr : next;
    };
    std::size_t count = takes_any_length_ ? 0 : reader_.take_lines(capacity_, split);
    for (std::string_view line; count == 0 && reader_.next(line);)
      count = take(line) ? 1 : 0;
    if (count > 0 && width_ > dialect_.width && !takes_any_length_)
      add_keys();
    return count;
  }

  bool is_heading(std::string_view field) const {
    return !field.empty() && initials_[static_cast<unsigned char>(field[0])] &&
           std::ranges::find(dialect_.header, field) != dialect_.header.end();
  }

  /// False for a line that holds no data.
  bool take(std::string_view line) {
    if (is_comment(line)) {
      const Fields fields = split_comment(line, dialect_.syntax);
      if (fields.size() != dialect_.width || dialect_.syntax.delimiter == " ")
        return false;
      if (!starts_with_category_) {
        doubtful_comments += std::ranges::any_of(fields, is_numeric) ? 1 : 0;
        return false;
      }
    }
    const std::span<const std::string_view> fields = splitter_.split(line);
    if (std::ranges::all_of(fields, &std::string_view::empty))
      return false;
    if (takes_any_length_)
      texts_.resize(width_ = fields.size());
    else if (!admits(line, fields))
      return false;
    std::copy_n(fields.begin(), takes_any_length_ ? width_ : dialect_.width, texts_.begin());
    return true;
  }

  /// Part files may repeat the header, and a database counts its rows.
  bool admits(std::string_view line, std::span<const std::string_view> fields) const {
    const std::size_t width = dialect_.width;
    const auto header = std::span(dialect_.header).subspan(dialect_.has_row_names ? 1 : 0);
    const bool fits = fields.size() >= width &&
                      std::ranges::all_of(fields.subspan(width), &std::string_view::empty);
    if (fits && !fields[0].empty() && !is_heading(fields[0]))
      return true;
    if (fits)
      fields = fields.first(width);
    if ((!fits && is_decoration(line)) || std::ranges::equal(fields, header))
      return false;
    if (fits && std::ranges::is_permutation(fields, header) &&
        std::ranges::none_of(header, is_numeric))
      throw LineError("this header has the columns in another order than the first");
    if (fits)
      return true;
    if (std::ranges::count_if(
            fields, [&](auto field) { return is_heading(field) && !is_numeric(field); }) > 1)
      throw LineError("this header has other columns than the first; all files must have the same");
    throw LineError(
        fmt::format("expected {} fields, as in the first lines, but found {}; if this is "
                    "a footer, remove it; otherwise check its quotes and its delimiters",
                    width, fields.size()));
  }

  void add_keys() {
    const auto* part = &*std::prev(std::ranges::lower_bound(file_.parts(), reader_.offset(), {},
                                                            &TextSpool::PlacedPart::offset));
    if (std::exchange(part_, part) != part)
      keys_ = part->keys();
    for (std::size_t key = 0; key < keys_.size(); ++key)
      texts_[dialect_.width + key] = keys_[key].second;
  }

  const TextFile& file_;
  const Dialect& dialect_;
  LineReader& reader_;
  FieldSplitter splitter_;
  bool takes_any_length_;
  bool starts_with_category_;
  std::bitset<256> initials_; ///< of the header's names
  const Part* part_ = nullptr;
  std::vector<std::pair<std::string, std::string>> keys_;
};

class DelimitedTable final : public Table {
public:
  DelimitedTable(const Communicator& comm, const TextFile& file, const HeaderHints& hints)
      : Table(comm, file.path(), "delimited"), file_(file) {
    comm.agree([&] { dialect_ = prove_dialect(file, hints); });
    top = file.where(dialect_.first_line);
    has_header = !dialect_.header.empty();
    marks_gaps = true;
    is_cut_at_commas = dialect_.syntax.delimiter == ",";
    is_ragged = dialect_.is_ragged;
    has_row_names = dialect_.has_row_names;
    decimal = dialect_.decimal;
    notes = dialect_.notes;
    first_rows = std::move(dialect_.first_rows);
    description = fmt::format("{} fields separated by {}, {}{} header", dialect_.width,
                              delimiter_name(dialect_.syntax.delimiter),
                              decimal == Decimal::comma ? "decimal commas, " : "",
                              has_header ? "with a" : "no");
    for (std::size_t field = 0; field < dialect_.width; ++field)
      columns.push_back({has_header ? dialect_.header[field] : ""});
    for (Fields& row : first_rows)
      row.resize(is_ragged ? row.size() : columns.size());
    for (const auto& [name, value] :
         (file.parts().empty() ? Part() : Part(file.parts()[0])).keys()) {
      columns.push_back({.name = name, .is_key = true});
      for (Fields& row : first_rows)
        row.push_back(value);
    }
  }

  /// The first lines may have no quote to prove a rule by, so the whole file has the last word.
  std::vector<std::string> read(const std::vector<Use>& uses, const Reader& reader) const override {
    const bool is_open = !file_.options().quotes && dialect_.syntax.quotes == Quotes::doubled;
    Pass pass;
    try {
      pass = parse(dialect_, uses, reader);
    } catch (const Error& error) {
      if (!is_open || fits(Quotes::doubled, uses))
        throw;
      const bool has_backslashes = fits(Quotes::backslash, uses);
      if (!has_backslashes && !fits(Quotes::none, uses))
        throw;
      if (!has_backslashes && !dialect_.may_lack_quoting)
        throw Error(fmt::format("{}; if no field is quoted, give `.quotes = none`", error.what()));
      dialect_.syntax.quotes = has_backslashes ? Quotes::backslash : Quotes::none;
      pass = parse(dialect_, uses, reader);
    }
    if (is_open && pass.has_joined && !uses.empty() &&
        fits(Quotes::none, uses, columns_of_numbers()))
      throw Error(source +
                  ": a quote joins lines that could each be a row; if it is a stray one, "
                  "give `.quotes = none`, and if a field holds line ends, `.quotes = doubled`");
    if (pass.doubtful_comments == 0)
      return {};
    return {fmt::format("{}: {} comments are built like rows, and are left out", source,
                        pass.doubtful_comments)};
  }

private:
  struct Pass {
    bool has_joined = false;
    std::int64_t doubtful_comments = 0;
  };

  Pass parse(const Dialect& dialect, const std::vector<Use>& uses, const Reader& reader) const {
    std::vector<std::int64_t> comments(host_threads());
    const auto read_part = [&](int thread, LineReader& lines) {
      TextRows rows(file_, dialect, uses, lines);
      try {
        reader(thread, rows);
      } catch (const LineError&) {
        lines.step_back(rows.left_in_batch());
        throw;
      }
      comments[thread] = rows.doubtful_comments;
    };
    const bool has_joined = parse_in_parallel(comm, file_, dialect.body, read_part, dialect.syntax);
    return {has_joined, comm.sum(std::reduce(comments.begin(), comments.end()))};
  }

  /// Those that have a number in each of the first rows.
  std::vector<std::size_t> columns_of_numbers() const {
    std::vector<std::size_t> found;
    for (std::size_t column = 0; column < dialect_.width && !is_ragged; ++column)
      if (std::ranges::all_of(first_rows,
                              [&](const Fields& row) { return is_numeric(row[column]); }))
        found.push_back(column);
    return found;
  }

  /// Whether every line is well formed under this rule, and has `numbers` in those columns.
  bool fits(Quotes quotes, const std::vector<Use>& uses,
            const std::vector<std::size_t>& numbers = {}) const try {
    Dialect other = dialect_;
    other.syntax.quotes = quotes;
    parse(other, uses, [&](int, Rows& rows) {
      while (rows.next())
        if (std::ranges::any_of(
                rows.texts(),
                [](auto text) { return text.starts_with('"') || text.ends_with('"'); }) &&
            !std::ranges::all_of(numbers,
                                 [&](std::size_t column) { return is_numeric(rows.text(column)); }))
          throw LineError("this is a part of a row");
    });
    return true;
  } catch (const Error&) {
    return false;
  }

  const TextFile& file_;
  mutable Dialect dialect_;
};

} // namespace

std::unique_ptr<Table> open_delimited(const Communicator& comm, const TextFile& file,
                                      const HeaderHints& hints) {
  return std::make_unique<DelimitedTable>(comm, file, hints);
}

} // namespace talus::io
