#include "io/formats/delimited.hpp"

#include "core/kokkos/host_threads.hpp"
#include "io/features/row_encoder.hpp"
#include "io/ratings/ids.hpp"
#include "machine/memory.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <numeric>

namespace talus::io {
namespace {

/// Numbers the features of all threads and ranks alike, and returns their names.
std::vector<std::string> unify_features(const Communicator& comm, std::vector<Dictionary> met,
                                        std::vector<RowList>& lists) {
  std::vector<std::string> names;
  std::vector<std::size_t> firsts;
  for (Dictionary& dictionary : met) {
    firsts.push_back(names.size());
    std::ranges::move(std::move(dictionary).take_names(), std::back_inserter(names));
  }
  const Numbering numbering = number_names(comm, names);
  const std::int64_t count = numbering.ids.count();
  if (count > most_features)
    throw Error(fmt::format("there are {} features; the limit is {}", count, most_features));
  run_on_host("talus::io::renumber", static_cast<int>(lists.size()), [&](int thread) {
    RowList& list = lists[thread];
    list.width = count;
    for (int piece = 0; piece < list.indices.pieces(); ++piece)
      for (std::int32_t& index : list.indices.piece(piece))
        index = static_cast<std::int32_t>(numbering.indices[firsts[thread] + index]);
  });
  std::vector<Index> all(count);
  std::iota(all.begin(), all.end(), 0);
  return numbering.ids.names_of(comm, all);
}

/// Pairs grow with the square of the columns, so a small file can ask for any amount of memory.
void require_room_for_pairs(const Communicator& comm, const TextFile& file,
                            const Encoding& encoding) {
  const auto columns = static_cast<double>(std::ranges::count(encoding.roles, Encoding::category));
  const TextPosition sampled =
      scan_head(file, [](std::string_view, TextPosition at) { return at.lines_before < 100; });
  const double rows = static_cast<double>(sampled.lines_before) * static_cast<double>(file.size()) /
                      static_cast<double>(sampled.offset);
  const double bytes =
      rows / comm.size() * columns * (columns - 1) / 2 * (sizeof(double) + sizeof(std::int32_t));
  machine::require_memory(bytes,
                          fmt::format("{}: a rank's pairs of {} columns", file.path(), columns),
                          "use more nodes, or no `.interactions`");
}

bool is_narrow(const TextFile& file) {
  constexpr std::size_t widest_ratings = 4;
  return read_table_head(file).layout.fields <= widest_ratings;
}

} // namespace

Table read_delimited_table(const Source& source, const TableOptions& options) {
  const Communicator& comm = source.comm();
  const TextFile& file = source.text();
  Encoding own;
  if (options.encoding && options.encoding->roles.empty()) // training had no table
    own.roles = std::string(options.encoding->width, Encoding::number) + Encoding::label;
  const Encoding& encoding = options.encoding && own.roles.empty() ? *options.encoding : own;
  EncodedLayout layout;
  Dictionary known;
  comm.agree([&] {
    layout = options.encoding ? match_encoding(file, options, encoding)
                              : choose_encoding(file, options, own);
    if (encoding.interactions == 2)
      require_room_for_pairs(comm, file, encoding);
    for (const std::string& name : encoding.features)
      known.add(name);
  });

  std::vector<RowList> lists(host_threads());
  std::vector<Dictionary> met(host_threads());
  std::vector<std::int64_t> unknown(host_threads());
  parse_in_parallel(
      comm, file, layout.table.body,
      [&](int thread, LineReader& reader) {
        RowEncoder encoder(encoding, layout, options.encoding ? &known : nullptr,
                           options.single_precision);
        for_each_record(reader, layout.table, [&](LineFields fields) { encoder.add(fields); });
        lists[thread] = std::move(encoder.list);
        met[thread] = std::move(encoder.met);
        unknown[thread] = encoder.unknown;
      },
      layout.table.delimiter);
  if (!options.encoding && own.has_categories())
    own.features = unify_features(comm, std::move(met), lists);

  const Storage dense = options.single_precision ? Storage::floats : Storage::doubles;
  Table data =
      join_rows(comm, file.path(), std::move(lists),
                encoding.has_categories() ? Storage::sparse : dense, layout.table.chosen.size());
  data.notes = layout.table.notes;
  data.format = "delimited";
  data.layout = layout.table.describe();
  for (const std::size_t label : layout.table.chosen) {
    const bool named = !layout.table.header.empty();
    data.label_column = named ? layout.table.header[label] : options.label_column;
    data.layout +=
        "; the label in column " + (named ? data.label_column : std::to_string(label + 1));
  }
  if (const std::int64_t count = comm.sum(std::reduce(unknown.begin(), unknown.end())); count > 0)
    data.notes.push_back(fmt::format(
        "fields with a category that training did not see, which count for nothing: {}{}", count,
        layout.table.header.empty() ? "; if the first line is a header, give `.header = 1`" : ""));
  own.width = data.columns();
  data.encoding =
      options.encoding ? options.encoding : std::make_shared<const Encoding>(std::move(own));
  return data;
}

const Format delimited_format{.description = "delimited text",
                              .recognises = always,
                              .read_ratings = read_delimited_ratings,
                              .read_table = read_delimited_table,
                              .suggests_ratings = has_text_that<is_narrow>,
                              .has_columns = true};

} // namespace talus::io
