#include "io/text/delimiter.hpp"

#include "io/text/values.hpp"

#include <fmt/format.h>

#include <map>

namespace talus::io {
namespace {

/// Enough for a long file to show its habits, and for a wide one to show a few rows.
bool is_sampled(const TextSample& sample) {
  return sample.rows.size() >= 1000 ||
         (sample.rows.size() >= 20 &&
          sample.lines.back().next.offset - sample.lines[0].position.offset > 1 << 16);
}

void add_row(TextSample& sample, FieldSplitter& splitter, std::string_view text) try {
  const auto fields = splitter.split(text);
  sample.rows.emplace_back(fields.begin(), fields.end());
  const auto was_quoted = [&](std::string_view field) { return splitter.was_quoted(field); };
  sample.quoted += std::ranges::any_of(fields, was_quoted) ? 1 : 0;
  // Where these delimit, a comma between digits is more likely a delimiter too than a decimal sign.
  const bool takes_commas = sample.syntax.delimiter != "|" && sample.syntax.delimiter != "::";
  for (const std::string_view field : fields.first(sample.rows.size() <= 20 ? fields.size() : 0)) {
    if (is_quantity(field) && (takes_commas || field.find(',') == std::string_view::npos))
      ++sample.numbers;
    else if (!was_quoted(field))
      sample.words.emplace_back(field);
  }
} catch (const LineError&) {
  sample.rows.emplace_back();
}

void measure(TextSample& sample) {
  std::map<std::size_t, std::size_t> counts;
  for (const Fields& row : sample.rows)
    ++counts[row.size()];
  counts.erase(0);
  std::size_t usual = 0;
  for (const Fields& row : sample.rows)
    usual = counts[row.size()] > counts[usual] ? row.size() : usual;
  for (const Fields& row : sample.rows) // a delimiter at the end of every line makes no column
    sample.width = std::max(sample.width, row.size() <= usual ? used_width(row) : 0);
  const auto fits = [&](const Fields& row) { return sample.fits(row); };
  const auto first = std::ranges::find_if(sample.rows, fits);
  sample.leading = first - sample.rows.begin();
  sample.fitting = std::ranges::count_if(sample.rows, fits);
  sample.faults =
      std::count(sample.fitting > 0 ? first : sample.rows.begin(), sample.rows.end(), Fields());
}

TextSample take_sample(const TextFile& file, const Syntax& syntax, bool takes_signs = false) {
  TextSample sample{syntax};
  const TextPosition start = file.start();
  LineReader reader(file, {start.offset, std::min(file.size(), TextFile::head_bytes)}, syntax);
  FieldSplitter splitter(syntax);
  TextSample::Line line{start, start};
  try {
    for (std::string_view text; !is_sampled(sample) && reader.next(text);
         line.position = line.next) {
      line.next = {reader.offset(), start.lines_before + reader.lines()};
      if (text.find_first_not_of(" \t,;|:\"") == std::string_view::npos || is_decoration(text))
        continue;
      if (takes_signs || !starts_with_comment_sign(text)) {
        sample.lines.push_back(line);
        add_row(sample, splitter, text);
      } else if (sample.rows.empty()) {
        sample.above.emplace_back(line, text);
      }
    }
  } catch (const LineError&) {
    sample.lines.push_back(line);
    sample.rows.emplace_back();
  }
  measure(sample);
  return sample;
}

/// Under the first rule for quotes that no line breaks.
TextSample sample_with(const TextFile& file, const std::string& delimiter) {
  const std::optional<Quotes> given = file.options().quotes;
  TextSample usual = take_sample(file, {delimiter, given.value_or(Quotes::doubled)});
  const bool takes_signs = usual.rows.empty(); // every row may start with one
  if (takes_signs)
    usual = take_sample(file, usual.syntax, true);
  for (const Quotes other : {Quotes::backslash, Quotes::none})
    if (!given && usual.faults > 0 && (other != Quotes::none || usual.may_lack_quoting()))
      if (TextSample sample = take_sample(file, {delimiter, other}, takes_signs);
          sample.faults == 0)
        return sample;
  return usual;
}

/// Whether `own` leaves a number inside a word that the delimiter of `rival` would set free.
bool hides_numbers(const TextSample& own, const TextSample& rival) {
  FieldSplitter splitter({rival.syntax.delimiter, Quotes::none});
  return std::ranges::any_of(own.words, [&](const std::string& word) {
    const auto pieces = splitter.split(word);
    return pieces.size() > 1 && std::ranges::any_of(pieces, is_quantity);
  });
}

/// Whether tabs only pad numbers that blanks separate, as in "1\t10 5".
bool only_pads(const TextSample& tabs) {
  const auto is_phrase = [](const std::string& word) {
    return word.find(' ') != std::string::npos && listed_numbers(word) == 0;
  };
  // Blanks may also group the digits of one number, though hardly four times.
  const auto has_list = [](const Fields& row) {
    return std::ranges::any_of(row, [](const std::string& field) {
      return listed_numbers(field) > (is_quantity(field) ? 3U : 1U);
    });
  };
  const auto top = std::span(tabs.rows).first(std::min<std::size_t>(tabs.rows.size(), 20));
  return std::ranges::any_of(top, has_list) &&
         std::ranges::any_of(top[0],
                             [](const std::string& field) { return listed_numbers(field) > 0; }) &&
         std::ranges::none_of(tabs.words, is_phrase);
}

/// Whether the lines bear out `own` and not `rival`. If neither wins, the user must say.
bool wins(const TextSample& own, const TextSample& rival) {
  const auto is = [](const TextSample& one, const char* text) {
    return one.syntax.delimiter == text;
  };
  if (own.rows == rival.rows)
    return true;
  const bool hides = hides_numbers(own, rival);
  const bool rival_hides = hides_numbers(rival, own);
  const bool is_clearer = !hides && rival_hides;
  // Any phrase has blanks, so they must bring out more numbers.
  if (is(own, " "))
    return is_clearer && own.numbers > rival.numbers;
  if (is(rival, " "))
    return own.fitting > rival.fitting || (is(own, "\t") && own.fitting == rival.fitting) ||
           (own.numbers >= rival.numbers && (!hides || rival_hides || own.width >= rival.width));
  if (own.leading != rival.leading && own.fitting + own.leading == rival.fitting + rival.leading)
    return own.leading < rival.leading; // a header decides
  if (hides != rival_hides)
    return is_clearer;
  return own.fitting != rival.fitting ? own.fitting > rival.fitting : is(own, "\t");
}

} // namespace

bool TextSample::fits(const Fields& row) const {
  return !row.empty() && row.size() >= width && used_width(row) <= width;
}

bool TextSample::may_lack_quoting() const {
  return syntax.delimiter != "," && syntax.delimiter != ";" && syntax.delimiter != " " &&
         2 * quoted < rows.size();
}

TextSample prove_syntax(const TextFile& file) {
  if (!file.options().delimiter.empty())
    return sample_with(file, file.options().delimiter);
  std::vector<TextSample> samples;
  for (const char* delimiter : {"\t", "::", ";", ",", "|", " "})
    samples.push_back(sample_with(file, delimiter));
  if (only_pads(samples[0]))
    samples.erase(samples.begin());
  const auto cut_rows = [](const TextSample& one) {
    return std::ranges::count_if(one.rows, [](const Fields& row) { return row.size() > 1; });
  };
  const auto first_cutting = std::ranges::find_if(
      samples, [&](const TextSample& one) { return 2 * cut_rows(one) > std::ssize(one.rows); });

  // One that nearly fits contends too, or a broken line would hand the file to another.
  std::vector<const TextSample*> contenders;
  for (const TextSample& one : samples) {
    const bool must_fit_all = &one == &samples.back() && first_cutting != samples.end() - 1;
    if (one.width > 1 &&
        (must_fit_all ? one.fitting == one.rows.size() : 2 * one.fitting > one.rows.size()))
      contenders.push_back(&one);
  }
  if (contenders.empty())
    return first_cutting != samples.end()
               ? *first_cutting
               : *std::ranges::max_element(samples.rbegin(), samples.rend(), {}, cut_rows);
  for (const TextSample* one : contenders)
    if (std::ranges::all_of(contenders,
                            [&](const TextSample* other) { return wins(*one, *other); }))
      return *one;
  const auto option = [&](int place) {
    const std::string& text = contenders[place]->syntax.delimiter;
    return text == " " || text == "\t" ? fmt::format("'{}'", text) : as_argument(text);
  };
  file.fail(contenders[0]->lines[contenders[0]->leading].position.lines_before + 1,
            fmt::format("the fields could be separated by {} or by {}; give `.delimiter = {}` or "
                        "`.delimiter = {}`",
                        delimiter_name(contenders[0]->syntax.delimiter),
                        delimiter_name(contenders[1]->syntax.delimiter), option(0), option(1)));
}

std::size_t used_width(std::span<const std::string> fields) {
  while (!fields.empty() && fields.back().empty())
    fields = fields.first(fields.size() - 1);
  return fields.size();
}

bool is_decoration(std::string_view line) {
  const std::string_view rest =
      line.substr(std::min(line.find_first_not_of("(0123456789"), line.size()));
  return (line.starts_with("---") && line.find_first_not_of("-+ ") == std::string_view::npos) ||
         (line.starts_with('(') && rest.starts_with(" row") && rest.ends_with(')'));
}

std::string delimiter_name(const std::string& delimiter) {
  if (delimiter == " " || delimiter == "\t")
    return delimiter == " " ? "blanks" : "tabs";
  return shown(delimiter);
}

} // namespace talus::io
