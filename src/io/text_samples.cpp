#include "io/text_samples.hpp"

#include "comm/exchange.hpp"
#include "core/host_threads.hpp"
#include "io/array_file.hpp"
#include "io/fields.hpp"
#include "io/table_layout.hpp"

#include <talus/core/error.hpp>

#include <fmt/core.h>

#include <cmath>
#include <set>

namespace talus::detail {
namespace {

/// What one thread has read.
struct Part {
  std::int64_t rows = 0;
  std::vector<float> values;
  std::vector<std::pair<std::int64_t, std::int64_t>> places; ///< of the values, if they are sparse
  std::int64_t width = 0;
  std::vector<std::string> labels;
};

float to_feature(std::string_view field) {
  const auto value = static_cast<float>(to_finite(field));
  if (!std::isfinite(value))
    throw LineError(fmt::format("the value {} is too large for single precision", shown(field)));
  return value;
}

std::string to_label(std::string_view field) {
  if (field.empty() || to_number(field))
    to_finite(field);
  if (const std::string word = lowercase(field);
      word == "na" || word == "null" || word == "n/a" || word == "?")
    throw LineError(fmt::format("the label {} is missing", shown(field)));
  return std::string(field);
}

bool is_libsvm(const TextFile& file) {
  bool found = false;
  scan_head(file, [&](std::string_view line, TextPosition position) {
    line = skip_blanks(line);
    const std::size_t blank = line.find_first_of(" \t");
    const std::size_t colon = line.find(':', blank);
    found = colon != std::string_view::npos && to_number(line.substr(0, blank)) &&
            line.find(',') > colon;
    return !found && position.lines_before < 100;
  });
  return found;
}

void parse_libsvm(LineReader& reader, Part& part) {
  constexpr std::int64_t widest = std::numeric_limits<int>::max();
  FieldSplitter splitter(" ");
  for (std::string_view line; reader.next(line);) {
    const auto fields = splitter.split(line.substr(0, line.find('#')));
    if (fields.empty())
      continue;
    to_finite(fields[0]);
    part.labels.emplace_back(fields[0]);
    const auto first = std::ssize(part.places);
    for (const std::string_view field : fields.subspan(1)) {
      if (field.starts_with("qid:"))
        continue;
      const std::size_t colon = field.find(':');
      const std::int64_t index = to_integer(field.substr(0, colon)).value_or(0);
      if (colon == std::string_view::npos || index < 1 || index > widest)
        throw LineError(
            fmt::format("expected index:value with an index from 1, but found {}", shown(field)));
      const std::pair place{part.rows, index - 1};
      if (std::ssize(part.places) > first && place <= part.places.back())
        throw LineError(fmt::format("the indices must ascend, but {} does not", index));
      part.values.push_back(to_feature(field.substr(colon + 1)));
      part.places.push_back(place);
      part.width = std::max(part.width, index);
    }
    ++part.rows;
  }
}

bool names_label(const std::string& name) {
  const std::string word = lowercase(name);
  return word == "label" || word == "target" || word == "class" || word == "y";
}

/// `chosen` holds the fields that are labels.
TableLayout table_layout(const TextFile& file, const SampleOptions& options, Contents contents) {
  const TableHead head = read_table_head(file, options.delimiter);
  const auto is_number = [](const std::string& field) { return to_number(field).has_value(); };
  const bool lone_word = head.fields.size() == 1 && !is_number(head.second_line);
  const bool named_label =
      std::ranges::any_of(head.fields, [](const auto& f) { return f != "y" && names_label(f); });
  TableLayout layout{head.delimiter, {}, head.fields.size(), {}, head.first_line};
  if (options.header.value_or(named_label ||
                              (!lone_word && std::ranges::none_of(head.fields, is_number)))) {
    layout.header = head.fields;
    layout.body = head.after_first_line;
    if (head.fields[0].empty())
      file.fail(layout.body.lines_before,
                "the first column has no name, so it may be a line counter; remove it");
  }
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

void parse_table(LineReader& reader, const TableLayout& layout, Part& part) {
  FieldSplitter splitter(layout.delimiter);
  part.width = static_cast<std::int64_t>(layout.fields - layout.chosen.size());
  for (std::string_view line; reader.next(line);) {
    if (is_comment(line))
      continue;
    const auto fields = splitter.split(line);
    if (is_empty_row(fields))
      continue;
    layout.require_fields(fields.size());
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (std::ranges::binary_search(layout.chosen, i))
        part.labels.push_back(to_label(fields[i]));
      else
        part.values.push_back(to_feature(fields[i]));
    }
    ++part.rows;
  }
}

/// Labels are numbers unless some are words; a mixture is more likely a mistake.
void set_labels(const Communicator& comm, const std::vector<std::string>& labels,
                Samples& samples) {
  std::set<std::string> words;
  std::int64_t numbers = 0;
  for (const std::string& label : labels) {
    if (to_number(label))
      ++numbers;
    else
      words.insert(label);
  }
  for (const auto& others :
       detail::exchange(comm, PerRank<std::string>(comm.size(), {words.begin(), words.end()})))
    words.insert(others.begin(), others.end());
  if (comm.sum(numbers) > 0 && !words.empty())
    throw Error(fmt::format(
        "{}: some labels are numbers, but {} is not; if it is part of a header, give --header 1",
        samples.source, shown(*words.begin())));
  const auto& names = samples.label_names = {words.begin(), words.end()};
  std::ranges::transform(labels, samples.labels.data(), [&](const std::string& label) {
    return names.empty()
               ? to_finite(label)
               : static_cast<double>(std::ranges::lower_bound(names, label) - names.begin());
  });
}

} // namespace

Samples read_text_samples(const Communicator& comm, const std::string& path,
                          const SampleOptions& options, Contents contents) {
  std::unique_ptr<TextFile> file;
  Samples samples{.features = {}, .source = path};
  TableLayout layout;
  comm.agree([&] {
    file = std::make_unique<TextFile>(path);
    samples.open_ended = contents != Contents::labels && is_libsvm(*file);
    layout = samples.open_ended ? TableLayout{"", {}, 0, {0}, file->start()}
                                : table_layout(*file, options, contents);
  });
  for (std::size_t field = 0; field < layout.fields; ++field) {
    const bool named = !layout.header.empty();
    if (std::ranges::binary_search(layout.chosen, field))
      samples.label_column = named ? layout.header[field] : options.label_column;
    else if (named)
      samples.feature_names.push_back(lowercase(layout.header[field]));
  }
  std::vector<Part> parts(host_threads());
  parse_in_parallel(comm, *file, layout.body, [&](int thread, LineReader& reader) {
    Part part;
    if (samples.open_ended)
      parse_libsvm(reader, part);
    else
      parse_table(reader, layout, part);
    parts[thread] = std::move(part);
  });

  std::int64_t rows = 0;
  for (const Part& part : parts)
    rows += part.rows;
  const std::int64_t width = comm.max(std::ranges::max_element(parts, {}, &Part::width)->width);
  comm.agree([&] {
    require_room(path, rows, width);
    samples.features = HostMatrix<float>("talus::io::features", rows, width);
    samples.labels = HostMatrix<double>("talus::io::labels", rows, layout.chosen.size());
  });
  std::vector<std::string> labels;
  float* next_row = samples.features.data();
  for (Part& part : parts) {
    if (!samples.open_ended)
      std::ranges::copy(part.values, next_row);
    for (std::size_t i = 0; i < part.places.size(); ++i)
      next_row[part.places[i].first * width + part.places[i].second] = part.values[i];
    next_row += part.rows * width;
    std::ranges::move(part.labels, std::back_inserter(labels));
    part = {};
  }
  set_labels(comm, labels, samples);
  return samples;
}

} // namespace talus::detail
