#include "core/kokkos/host_threads.hpp"
#include "io/features/classes.hpp"
#include "io/features/encoding.hpp"
#include "io/features/row_list.hpp"
#include "io/formats/source.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <map>

namespace talus::io {
namespace {

using Feature = std::pair<std::int64_t, double>;

Feature parse_feature(std::string_view field, int lowest_index, Decimal decimal) {
  const std::size_t colon = field.find(':');
  const std::int64_t index = to_integer(field.substr(0, colon)).value_or(-1);
  if (colon == std::string_view::npos || index < 0 || index > most_features - 1)
    throw LineError(fmt::format("expected index:value, with an index below {}, but found {}",
                                most_features, shown(field)));
  if (index < lowest_index)
    throw LineError(
        "there is an index 0, but the training set or `.first_index` has them start at 1; if "
        "they start at 0, give `.first_index = 0`");
  return {index, to_finite(field.substr(colon + 1), decimal)};
}

bool is_label_list(std::string_view field) {
  return field.find(',') != std::string_view::npos &&
         field.find_first_not_of("0123456789,") == std::string_view::npos;
}

/// The labels of one thread's rows, if a row may have any number of them.
struct LabelLists {
  std::vector<std::pair<std::int64_t, double>> labels; ///< each with its row
  std::int64_t longer = 0;                             ///< rows with several
  std::int64_t empty = 0;                              ///< rows with none

  /// Returns whether `field` held labels, and not the row's first feature.
  bool add(std::int64_t row, std::string_view field) {
    if (field.find(':') != std::string_view::npos) {
      ++empty;
      return false;
    }
    if (!is_label_list(field)) {
      labels.emplace_back(row, to_finite(field, Decimal::point));
      return true;
    }
    ++longer;
    for (std::size_t begin = 0; begin < field.size();) {
      const std::size_t end = std::min(field.find(',', begin), field.size());
      labels.emplace_back(row, to_finite(field.substr(begin, end - begin), Decimal::point));
      begin = end + 1;
    }
    return true;
  }
};

/// The indices stay as they are written. `lists` may be null; otherwise it gets every label, and
/// the result only a row's last.
RowList parse_lines(LineReader& reader, int lowest_index, Decimal decimal, LabelLists* lists) {
  RowList list;
  FieldSplitter splitter(" ");
  std::vector<Feature> features;
  for (std::string_view line; reader.next(line);) {
    const auto fields = splitter.split(is_comment(line) ? "" : line.substr(0, line.find('#')));
    if (fields.empty())
      continue;
    const bool has_labels = lists == nullptr || lists->add(list.rows, fields[0]);
    if (lists != nullptr)
      list.labels.add(has_labels ? lists->labels.back().second : 0);
    else if (decimal == Decimal::point && is_label_list(fields[0]))
      throw LineError(fmt::format("the row has several labels, {}, which only an MLP can learn, "
                                  "and only if its training file had such rows; if that is one "
                                  "number, give `.decimal = comma`",
                                  shown(fields[0])));
    else
      list.labels.add(to_finite(fields[0], decimal));
    features.clear();
    for (const std::string_view field : fields.subspan(has_labels ? 1 : 0))
      if (!field.starts_with("qid:"))
        features.push_back(parse_feature(field, lowest_index, decimal));
    if (!std::ranges::is_sorted(features))
      std::ranges::sort(features);
    if (const auto twice = std::ranges::adjacent_find(features, {}, &Feature::first);
        twice != features.end())
      throw LineError(fmt::format("the index {} comes twice", twice->first));
    for (const auto& [index, value] : features)
      list.add_entry(index, value);
    list.end_sparse_row();
  }
  return list;
}

bool is_libsvm(const TextFile& file) {
  const std::string& delimiter = file.options().delimiter;
  if (!delimiter.empty() && delimiter != " ")
    return false;
  bool found = false;
  scan_head(file, [&](std::string_view line, TextPosition) {
    line = is_comment(line) ? "" : skip_blanks(line.substr(0, line.find('#')));
    const std::size_t blank = std::min(line.find_first_of(" \t"), line.size());
    const std::string_view rest = skip_blanks(line.substr(blank));
    const std::string_view index = rest.substr(0, rest.find(':'));
    const bool labelled =
        to_number(line.substr(0, blank)) || (is_label_list(line.substr(0, blank)) && !rest.empty());
    found = labelled && index.size() < rest.size() && (index == "qid" || to_integer(index));
    return line.empty() || (labelled && rest.empty()); // a row with no features proves nothing
  });
  return found;
}

/// Gives `data` a column of 0 and 1 for each label: those of `trained`, or else all that occur.
/// `rows` counts those of each of the `lists`. Collective.
void spread_label_lists(const Communicator& comm, const std::vector<LabelLists>& lists,
                        const std::vector<std::int64_t>& rows, const Encoding* trained,
                        Table& data) {
  Dataset all{.features = HostMatrix<double>(), .source = data.source};
  std::vector<double> labels;
  for (const LabelLists& list : lists)
    std::ranges::transform(list.labels, std::back_inserter(labels),
                           [](auto label) { return label.second; });
  all.labels = HostVector<double>(labels.data(), labels.size());
  data.outputs = trained != nullptr ? trained->outputs : find_classes(comm, all);
  std::map<double, std::size_t> column_of;
  for (std::size_t column = 0; column < data.outputs.size(); ++column)
    column_of.emplace(to_number(data.outputs[column]).value_or(HUGE_VAL), column);
  std::int64_t unknown = 0;
  comm.agree([&] {
    require_room(data.source, data.rows(), std::ssize(data.outputs), sizeof(double));
    data.labels = HostMatrix<double>("talus::io::labels", data.rows(), data.outputs.size());
    std::int64_t first = 0;
    for (std::size_t thread = 0; thread < lists.size(); first += rows[thread++])
      for (const auto& [row, label] : lists[thread].labels) {
        if (const auto column = column_of.find(label); column != column_of.end())
          data.labels(first + row, column->second) = 1;
        else
          ++unknown;
      }
  });
  if (trained == nullptr)
    data.notes.push_back(fmt::format(
        "{}: rows have several labels, so each of the {} labels becomes an output; if the commas "
        "are decimal signs, give `.decimal = comma`",
        data.source, data.outputs.size()));
  if (const std::int64_t total = comm.sum(unknown); total > 0)
    data.notes.push_back(
        fmt::format("{}: labels that training lacked are left out: {}", data.source, total));
}

/// The result's encoding has the first index that was used.
Table read_libsvm(const Source& source, const TableOptions& options) {
  const Communicator& comm = source.comm();
  const TextFile& file = source.text();
  const std::optional<int> trained_from = options.encoding && options.encoding->first_index
                                              ? options.encoding->first_index
                                              : options.trained_from;
  const std::optional<int> given =
      file.options().first_index ? file.options().first_index : trained_from;
  const Decimal decimal = file.options().decimal.value_or(Decimal::point);
  const Encoding* trained = options.encoding.get();
  const bool had_lists = trained != nullptr && trained->label_lists;
  std::vector<RowList> lists(host_threads());
  std::vector<LabelLists> labels(lists.size());
  const auto parse = [&](bool takes_lists) {
    parse_in_parallel(comm, file, file.start(), [&](int thread, LineReader& reader) {
      labels[thread] = {};
      lists[thread] =
          parse_lines(reader, given.value_or(0), decimal, takes_lists ? &labels[thread] : nullptr);
    });
  };
  const auto any = [&](std::int64_t LabelLists::* count) {
    return comm.sum(std::ranges::count_if(
               labels, [&](const LabelLists& one) { return one.*count > 0; })) > 0;
  };
  parse(had_lists ||
        (options.takes_label_lists && trained == nullptr && decimal == Decimal::point));
  const bool has_lists = had_lists || any(&LabelLists::longer);
  if (!has_lists && any(&LabelLists::empty))
    parse(false); // which names the line that lacks its label
  std::vector<std::int64_t> rows(lists.size());
  std::ranges::transform(lists, rows.begin(), &RowList::rows);
  Table data = join_rows(comm, file.path(), std::move(lists), Storage::sparse, 1);
  if (has_lists)
    spread_label_lists(comm, labels, rows, trained, data);
  auto& sparse = std::get<SparseRows>(data.features);
  const std::span indices(sparse.indices.data(), sparse.indices.size());
  const bool has_zero = comm.sum(std::ranges::count(indices, 0)) > 0;
  const int first = given.value_or(has_zero ? 0 : 1);
  for (std::int32_t& index : indices)
    index -= first;
  sparse.columns = std::max<std::int64_t>(0, sparse.columns - first);
  if (first == 0 && !has_zero && !file.options().first_index)
    data.notes.push_back(
        fmt::format("{}: indices are counted from 0, as in training, though none is 0; if they "
                    "start at 1, give `.first_index = 1`",
                    file.path()));
  data.open_ended = true;
  data.format = "libsvm";
  data.layout = fmt::format("LIBSVM, with indices from {}", first);
  data.encoding = std::make_shared<const Encoding>(
      Encoding{.width = data.columns(), .first_index = first, .label_lists = has_lists});
  return data;
}

/// Ids such as 3:1 look like features, so the user's word on the columns overrules the looks.
RatingsData read_lookalike_ratings(const Source& source, const ReadOptions& options) {
  if (options.columns.empty() && options.text.delimiter.empty())
    throw Error(fmt::format("{}: this looks like LIBSVM, which holds samples and not ratings; if "
                            "it is not, give `.delimiter`",
                            source.path()));
  return read_text_ratings(source, options);
}

} // namespace

const Format libsvm_format{.description = "LIBSVM (if not, give `.delimiter`)",
                           .recognises = has_text_that<is_libsvm>,
                           .read_ratings = read_lookalike_ratings,
                           .read_table = read_libsvm,
                           .joins_files = true};

} // namespace talus::io
