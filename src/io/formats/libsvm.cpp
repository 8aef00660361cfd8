#include "core/kokkos/host_threads.hpp"
#include "io/features/encoding.hpp"
#include "io/features/row_list.hpp"
#include "io/formats/source.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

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

/// The indices stay as they are written.
RowList parse_lines(LineReader& reader, int lowest_index, Decimal decimal) {
  RowList list;
  FieldSplitter splitter(" ");
  std::vector<Feature> features;
  for (std::string_view line; reader.next(line);) {
    const auto fields = splitter.split(is_comment(line) ? "" : line.substr(0, line.find('#')));
    if (fields.empty())
      continue;
    if (decimal == Decimal::point && is_label_list(fields[0]))
      throw LineError(fmt::format(
          "the row has several labels, {}, and Talus takes one label in a row of LIBSVM; "
          "for an MLP with several outputs, give them a column each in a file of labels; "
          "if that is one number, give `.decimal = comma`",
          shown(fields[0])));
    list.labels.add(to_finite(fields[0], decimal));
    features.clear();
    for (const std::string_view field : fields.subspan(1))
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

/// The result's encoding has the first index that was used.
Table read_libsvm(const Source& source, const TableOptions& options) {
  const Communicator& comm = source.comm();
  const TextFile& file = source.text();
  const std::optional<int> trained_from = options.encoding && options.encoding->first_index
                                              ? options.encoding->first_index
                                              : options.trained_from;
  const std::optional<int> given =
      file.options().first_index ? file.options().first_index : trained_from;
  std::vector<RowList> lists(host_threads());
  parse_in_parallel(comm, file, file.start(), [&](int thread, LineReader& reader) {
    lists[thread] =
        parse_lines(reader, given.value_or(0), file.options().decimal.value_or(Decimal::point));
  });
  Table data = join_rows(comm, file.path(), std::move(lists), Storage::sparse, 1);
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
  data.encoding =
      std::make_shared<const Encoding>(Encoding{.width = data.columns(), .first_index = first});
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
