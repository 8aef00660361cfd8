// A random table, written in a random dialect, must come back as it was, or be refused.

#include "support/fixtures.hpp"

#include "data/samples/sample_table.hpp"

#include <fmt/ranges.h>

#include <map>
#include <numeric>
#include <random>

namespace talus::test {
namespace {

using Texts = std::vector<std::string>;

struct RandomColumn {
  Texts words; ///< none for numbers; empty for a gap
  std::vector<double> numbers;
};

struct Style {
  std::string delimiter;
  Quotes quotes;
  bool quotes_all, has_header, has_title, has_decimal_comma, pads, ends_with_delimiter;
  std::string line_end, gap;
};

class RandomTable {
public:
  /// An `ordinary` one has nothing that could leave a person in doubt.
  RandomTable(std::uint64_t seed, bool ordinary) : random_(seed), ordinary_(ordinary) {
    rows_ = pick<std::size_t>({12, 19, 40, 150, 1500});
    for (std::size_t count = 2 + random_() % 4; count > 0; --count)
      columns_.push_back(random_column(count == 1));
    style_ = {pick<std::string>({",", ",", ";", "\t", "|", "::", " "}),
              pick({Quotes::doubled, Quotes::doubled, Quotes::backslash}),
              one_in(5),
              !one_in(3),
              one_in(5),
              one_in(2),
              one_in(6),
              one_in(8),
              pick<std::string>({"\n", "\r\n", "\r"}),
              pick<std::string>({"", "NA", "\\N", "?", "NULL"})};
    style_.has_decimal_comma &= style_.delimiter == ";" || (!ordinary && style_.delimiter != "::");
    if (style_.delimiter == " ")
      style_.gap = style_.gap.empty() ? "NaN" : style_.gap;
    if (style_.delimiter == "\t" && !ordinary && one_in(2) && can_go_unquoted())
      style_.quotes = Quotes::none;
    style_.has_title &= style_.has_header && style_.delimiter != " ";
  }

  std::string text() {
    std::string text = one_in(6) ? "\xef\xbb\xbf" : "";
    if (style_.has_title)
      text += "Monthly report" + style_.line_end + (one_in(2) ? style_.line_end : "");
    Texts fields(columns_.size());
    for (std::size_t k = 0; k < fields.size(); ++k)
      fields[k] = written(Texts{"Größe", "net weight", "q3", "shelf", "sold"}[k], true);
    if (style_.has_header)
      text += line_of(fields);
    for (std::size_t row = 0; row < rows_; ++row) {
      for (std::size_t k = 0; k < fields.size(); ++k)
        fields[k] = field(columns_[k], row);
      text += line_of(fields) + (one_in(60) ? style_.line_end : "");
    }
    return text;
  }

  /// Each row's features by their names in an encoding, and its label under "y". A gap among
  /// numbers has the mean.
  std::vector<std::map<std::string, double>> expected() const {
    std::vector<std::map<std::string, double>> rows(rows_);
    for (std::size_t k = 0; k < columns_.size(); ++k) {
      const auto& [words, numbers] = columns_[k];
      std::vector<double> present = numbers;
      std::erase_if(present, [](double x) { return std::isnan(x); });
      const double mean =
          std::reduce(present.begin(), present.end()) / static_cast<double>(present.size());
      for (std::size_t row = 0; row < rows_; ++row) {
        std::string name = k + 1 == columns_.size() ? "y" : std::to_string(k + 1);
        if (!words.empty())
          name += '=' + words[row];
        std::ranges::replace(name, '\n', '\r');
        const double value = words.empty() ? numbers[row] : 1;
        rows[row][name] = std::isnan(value) ? mean : value;
      }
    }
    return rows;
  }

private:
  bool one_in(unsigned count) { return random_() % count == 0; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  RandomColumn random_column(bool is_label) {
    const std::vector<Texts> vocabularies{
        {"red", "green", "blue"},
        {"New York", "Le Havre", "San José"},
        {"u17", "u4", "x9z"},
        {"Smith, Jo", "plain", "Ng, Li", "say \"hi\"", "12\" pipe"},
        // The rest is not ordinary.
        {"a;b;c", "b;c;d", "c;a;a"},
        {"x,y", "y,z"},
        {"art|film", "film|news"},
        {"flat 2", "flat 3"},
        {"one\ntwo", "3\" nail", "C:\\", "a\tb"},
        {"\"Weird Al", "inch\"", "song", "tune", "aria"}};
    RandomColumn column;
    const bool has_gaps = !is_label && one_in(3);
    const Texts& words = vocabularies[random_() % (ordinary_ ? 4 : vocabularies.size())];
    const int kind = static_cast<int>(random_() % (is_label ? 2 : 4));
    for (std::size_t row = 0; row < rows_; ++row) {
      const bool is_gap = has_gaps && row % 7 == 0;
      const double number = kind == 0 ? static_cast<double>(random_() % 50)
                                      : static_cast<double>(random_() % 4000) / 4 - 99;
      if (kind > 1)
        column.words.push_back(
            is_gap ? "" : words[row < 8 ? row % words.size() : random_() % words.size()]);
      else
        column.numbers.push_back(is_gap ? NAN : number);
    }
    return column;
  }

  bool can_go_unquoted() const {
    return std::ranges::all_of(columns_, [](const RandomColumn& column) {
      return std::ranges::none_of(column.words, [](const std::string& word) {
        return word.find_first_of("\t\n") != std::string::npos;
      });
    });
  }

  std::string written(const std::string& text, bool is_word) const {
    const bool must = text.find(style_.delimiter) != std::string::npos ||
                      text.find_first_of("\"\n") != std::string::npos ||
                      (style_.delimiter == " " && text.find('\t') != std::string::npos);
    if (style_.quotes == Quotes::none || !(must || (style_.quotes_all && is_word)))
      return text;
    std::string quoted = "\"";
    for (const char c : text) {
      if (c == '"' || (c == '\\' && style_.quotes == Quotes::backslash))
        quoted += style_.quotes == Quotes::doubled ? '"' : '\\';
      quoted += c;
    }
    return quoted + '"';
  }

  std::string field(const RandomColumn& column, std::size_t row) const {
    if (column.words.empty() ? std::isnan(column.numbers[row]) : column.words[row].empty())
      return style_.gap;
    if (!column.words.empty())
      return written(column.words[row], true);
    std::string text = fmt::to_string(column.numbers[row]);
    std::ranges::replace(text, '.', style_.has_decimal_comma ? ',' : '.');
    return written(text, false);
  }

  std::string line_of(const Texts& fields) const {
    return fmt::format("{}{}{}", fmt::join(fields, style_.delimiter + (style_.pads ? " " : "")),
                       style_.ends_with_delimiter ? style_.delimiter : "", style_.line_end);
  }

  std::mt19937_64 random_;
  bool ordinary_;
  std::size_t rows_;
  std::vector<RandomColumn> columns_;
  Style style_;
};

using Dialects = Parallel;

/// Empty if the `data` are the `expected` rows.
std::string first_difference(const Dataset& data,
                             const std::vector<std::map<std::string, double>>& expected) {
  if (data.rows() != std::ssize(expected) || !data.labels || !data.label_names.empty())
    return fmt::format("{} rows, as {}", data.rows(), data.layout);
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    std::map<std::string, double> found{{"y", (*data.labels)(row)}};
    data::for_each_value(data::features_of(data), {row, row + 1},
                         [&](std::int64_t, std::int64_t feature, double value) {
                           found[data.encoding->has_categories() ? data.encoding->features[feature]
                                                                 : std::to_string(feature + 1)] =
                               value;
                         });
    if (!std::ranges::equal(found, expected[row], [](const auto& a, const auto& b) {
          return a.first == b.first && std::fabs(a.second - b.second) < 1e-9;
        }))
      return fmt::format("row {} is {}, as {}", row, found, data.layout);
  }
  return {};
}

TEST_F(Dialects, ARandomTableComesBackOrIsRefused) {
  const char* const wanted = std::getenv("TALUS_TEST_TRIALS");
  const int trials = wanted != nullptr ? std::atoi(wanted) : 400 / comm.size() / comm.size();
  int refused = 0;
  for (int seed = 0; seed < trials; ++seed) {
    const bool ordinary = seed % 2 == 0;
    RandomTable table(seed, ordinary);
    const std::string text = table.text();
    try {
      const Dataset data = read_dataset(context, write("table", text));
      EXPECT_EQ(first_difference(data::take_rows(comm, data, {0, comm.sum(data.rows())}),
                                 table.expected()),
                "")
          << "seed " << seed << ":\n"
          << printable(text.substr(0, 200));
    } catch (const Error& error) {
      ++refused;
      EXPECT_FALSE(ordinary) << "seed " << seed << ": " << error.what() << '\n'
                             << printable(text.substr(0, 200));
    }
  }
  EXPECT_LT(refused, trials / 10);
}

} // namespace
} // namespace talus::test
