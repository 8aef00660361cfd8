#include "io/formats/table_dataset.hpp"

#include "core/kokkos/host_threads.hpp"
#include "io/features/encoding.hpp"
#include "io/features/row_list.hpp"
#include "io/features/sample_layout.hpp"
#include "io/ratings/ids.hpp"
#include "machine/topology.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <numeric>

namespace talus::io {
namespace {

using LineFields = std::span<const std::string_view>;

/// Turns one thread's lines into features.
class RowEncoder {
public:
  /// Without `known` features, it numbers them as they come.
  RowEncoder(const Encoding& encoding, const EncodedLayout& layout, const Dictionary* known)
      : encoding_(&encoding), layout_(&layout), known_(known), sparse_(encoding.has_categories()) {
    for (std::size_t column = 0; sparse_ && column < encoding.roles.size(); ++column)
      prefixes_.push_back(
          fmt::format("{}{}", column + 1, encoding.roles[column] == Encoding::category ? "=" : ""));
    names_ = prefixes_;
    list.width = sparse_ ? encoding.width : std::ssize(encoding.roles) - 1;
  }

  void add(LineFields fields) {
    for (const std::size_t label : layout_->table.chosen)
      list.labels.add(fields[label], layout_->table.decimal);
    if (sparse_)
      add_sparse(fields);
    else
      add_dense(fields);
  }

  RowList list;
  Dictionary met;
  std::int64_t unknown = 0;

private:
  void add_dense(LineFields fields) {
    for (std::size_t column = 0; column < encoding_->roles.size(); ++column)
      if (const std::size_t source = layout_->sources[column];
          encoding_->roles[column] == Encoding::number)
        list.values.push_back(to_feature(
            fields[source], layout_->table.decimal, source,
            "for categories, train with `.one_hot`, or see `.dropped_columns` and `.header`"));
    ++list.rows;
  }

  void add_sparse(LineFields fields) {
    categories_.clear();
    for (std::size_t column = 0; column < encoding_->roles.size(); ++column) {
      const std::string_view field = fields[layout_->sources[column]];
      if (encoding_->roles[column] == Encoding::number) {
        add_feature(prefixes_[column],
                    to_feature(field, layout_->table.decimal, layout_->sources[column],
                               "see `.numeric_columns` and `.header`"));
      } else if (encoding_->roles[column] == Encoding::category) {
        names_[column].assign(prefixes_[column]).append(field);
        std::ranges::replace(names_[column], '\n', '\r'); // a line end joins a pair
        if (add_feature(names_[column], 1))
          categories_.push_back(names_[column]);
        else
          ++unknown;
      }
    }
    for (std::size_t second = 1; encoding_->interactions == 2 && second < categories_.size();
         ++second)
      for (std::size_t first = 0; first < second; ++first)
        add_feature(pair_.assign(categories_[first]).append(1, '\n').append(categories_[second]),
                    1);
    list.end_sparse_row();
  }

  bool add_feature(std::string_view name, double value) {
    const Index index = known_ != nullptr ? known_->find(name) : met.add(name);
    if (index != no_index)
      list.add_entry(index, value);
    return index != no_index;
  }

  const Encoding* encoding_;
  const EncodedLayout* layout_;
  const Dictionary* known_;
  bool sparse_;
  std::vector<std::string> prefixes_;
  std::vector<std::string> names_;
  std::vector<std::string_view> categories_;
  std::string pair_;
};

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
  if (bytes > static_cast<double>(machine::physical_memory()))
    throw Error(fmt::format("{}: the pairs of {} columns need about {:.0f} GB a rank; use more "
                            "nodes, or no `.interactions`",
                            file.path(), columns, bytes / 1e9));
}

} // namespace

Dataset read_table_dataset(const Communicator& comm, const TextFile& file,
                           const DatasetOptions& options) {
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
        RowEncoder encoder(encoding, layout, options.encoding ? &known : nullptr);
        for_each_record(reader, layout.table, [&](LineFields fields) { encoder.add(fields); });
        lists[thread] = std::move(encoder.list);
        met[thread] = std::move(encoder.met);
        unknown[thread] = encoder.unknown;
      },
      layout.table.delimiter);
  if (!options.encoding && own.has_categories())
    own.features = unify_features(comm, std::move(met), lists);

  Dataset data = join_rows(comm, file.path(), std::move(lists),
                           encoding.has_categories() ? Storage::sparse : Storage::dense,
                           !layout.table.chosen.empty());
  data.notes = layout.table.notes;
  data.format = "delimited";
  data.layout = layout.table.describe();
  for (const std::size_t label : layout.table.chosen)
    data.layout +=
        "; the label in column " +
        (layout.table.header.empty() ? std::to_string(label + 1) : layout.table.header[label]);
  if (const std::int64_t count = comm.sum(std::reduce(unknown.begin(), unknown.end())); count > 0)
    data.notes.push_back(fmt::format(
        "fields with a category that training did not see, which count for nothing: {}{}", count,
        layout.table.header.empty() ? "; if the first line is a header, give `.header = 1`" : ""));
  own.width = data.columns();
  data.encoding =
      options.encoding ? options.encoding : std::make_shared<const Encoding>(std::move(own));
  return data;
}

} // namespace talus::io
