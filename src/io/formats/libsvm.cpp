#include "io/formats/libsvm.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "io/text/line_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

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

/// Returns whether `field` held labels, and not the row's first feature.
bool parse_labels(std::string_view field, Decimal decimal, bool takes_lists, RowList& labels) {
  if (takes_lists && field.find(':') != std::string_view::npos)
    return false;
  if (decimal == Decimal::comma || !is_label_list(field)) {
    labels.add_entry(0, to_finite(field, decimal));
    return true;
  }
  if (!takes_lists)
    throw LineError(fmt::format("the row has several labels, {}, which only an MLP can learn, "
                                "and only if its training file had such rows; if that is one "
                                "number, give `.decimal = comma`",
                                shown(field)));
  FieldSplitter splitter({","});
  for (const std::string_view label : splitter.split(field))
    labels.add_entry(0, to_finite(label));
  return true;
}

/// The indices stay as they are written.
void parse_lines(LineReader& reader, int lowest_index, Decimal decimal, bool takes_lists,
                 RowList& list, RowList& labels) {
  FieldSplitter splitter;
  std::vector<Feature> features;
  for (std::string_view line; reader.next(line);) {
    const auto fields = splitter.split(is_comment(line) ? "" : line.substr(0, line.find('#')));
    if (fields.empty())
      continue;
    const bool has_labels = parse_labels(fields[0], decimal, takes_lists, labels);
    labels.end_sparse_row();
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
}

} // namespace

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

LibsvmRows read_libsvm(const Communicator& comm, const TextFile& file,
                       std::optional<int> first_index, LabelLists lists) {
  const Decimal decimal = file.options().decimal.value_or(Decimal::point);
  std::vector<RowList> features(host_threads());
  std::vector<RowList> labels(features.size());
  const auto parse = [&](bool takes_lists) {
    parse_in_parallel(comm, file, file.start(), [&](int thread, LineReader& reader) {
      std::array<RowList, 2> own; // threads must not write to neighbouring objects
      parse_lines(reader, first_index.value_or(0), decimal, takes_lists, own[0], own[1]);
      features[thread] = std::move(own[0]);
      labels[thread] = std::move(own[1]);
    });
  };
  parse(lists != LabelLists::never);
  LibsvmRows rows;
  comm.agree([&] {
    rows.features = join_sparse(features, 0);
    rows.labels = join_sparse(labels, 1);
  });
  const std::span offsets = elements_of(rows.labels.offsets);
  const auto any_row = [&](auto test) {
    return comm.sum(std::ranges::adjacent_find(offsets, test) != offsets.end() ? 1 : 0) > 0;
  };
  rows.has_lists = lists == LabelLists::always || any_row([](auto a, auto b) { return b > a + 1; });
  if (!rows.has_lists && any_row(std::equal_to()))
    parse(false); // which names the line that lacks its label

  const std::span indices = elements_of(rows.features.indices);
  rows.has_index_0 = comm.sum(std::ranges::count(indices, 0)) > 0;
  rows.first_index = first_index.value_or(rows.has_index_0 ? 0 : 1);
  for (std::int32_t& index : indices)
    index -= rows.first_index;
  rows.features.columns =
      comm.max(std::int64_t{indices.empty() ? 0 : std::ranges::max(indices) + 1});
  return rows;
}

} // namespace talus::io
