#include "io/libsvm.hpp"

#include "core/host_threads.hpp"
#include "io/fields.hpp"
#include "io/row_list.hpp"

#include <fmt/core.h>

namespace talus::detail {
namespace {

RowList parse_lines(LineReader& reader, double (*to_value)(std::string_view)) {
  RowList list;
  FieldSplitter splitter(" ");
  for (std::string_view line; reader.next(line);) {
    const auto fields = splitter.split(line.substr(0, line.find('#')));
    if (fields.empty())
      continue;
    list.labels.add(to_finite(fields[0]));
    std::int64_t previous = 0;
    for (const std::string_view field : fields.subspan(1)) {
      if (field.starts_with("qid:"))
        continue;
      const std::size_t colon = field.find(':');
      const std::int64_t index = to_integer(field.substr(0, colon)).value_or(0);
      if (colon == std::string_view::npos || index < 1 || index > most_features)
        throw LineError(
            fmt::format("expected index:value with an index from 1, but found {}", shown(field)));
      if (index <= std::exchange(previous, index))
        throw LineError(fmt::format("the indices must ascend, but {} does not", index));
      list.add_entry(index - 1, to_value(field.substr(colon + 1)));
    }
    list.end_sparse_row();
  }
  return list;
}

} // namespace

bool is_libsvm(const TextFile& file) {
  bool found = false;
  scan_head(file, [&](std::string_view line, TextPosition position) {
    line = skip_blanks(line);
    const std::size_t blank = line.find_first_of(" \t");
    const std::size_t colon = line.find(':', blank);
    const bool labelled = to_number(line.substr(0, blank)).has_value();
    found = labelled && colon != std::string_view::npos && line.find(',') > colon;
    return !found && (labelled || line.empty() || line.starts_with('#')) &&
           position.lines_before < 100;
  });
  return found;
}

Dataset read_libsvm(const Communicator& comm, const TextFile& file,
                    double (*to_value)(std::string_view)) {
  std::vector<RowList> lists(host_threads());
  parse_in_parallel(comm, file, file.start(), [&](int thread, LineReader& reader) {
    lists[thread] = parse_lines(reader, to_value);
  });
  Dataset data = join_rows(comm, file.path(), std::move(lists), Storage::sparse, true);
  data.open_ended = true;
  return data;
}

} // namespace talus::detail
