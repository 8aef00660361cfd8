// The public writers of ratings and samples. The name of a file chooses text or the binary form.

#include "data/ratings/readers.hpp"
#include "data/samples/labels.hpp"
#include "data/samples/readers.hpp"
#include "io/output/table_writer.hpp"
#include "io/text/words.hpp"

#include <talus/io/split.hpp>

#include <fmt/format.h>

namespace talus {

using namespace data;
using namespace io;

namespace {

/// Each cell is followed by the delimiter, until `end_line` replaces the last one.
void add_cell(std::string& text, char delimiter, std::string_view field) {
  // A spreadsheet reads -$5 as a number, and not as a formula.
  const bool is_amount =
      field.starts_with('-') && (to_amount(field, Decimal::point) || field == "-");
  text += is_amount ? fmt::format("{0}{1}{0}",
                                  field.find(',') == std::string_view::npos ? "" : "\"", field)
                    : csv_text(field);
  text += delimiter;
}

void end_line(std::string& text) {
  text.back() = '\n';
}

void add_header(TextOutput& output, char delimiter, const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names)
    add_cell(text, delimiter, name);
  if (!text.empty())
    end_line(text);
  output.append(text);
}

/// As in "age" or "colour=red". None unless the file had a header.
Fields feature_headings(const Dataset& data) {
  if (!data.encoding || data.encoding->names.empty() || data.encoding->width != data.columns())
    return {};
  Fields names;
  for (const std::int64_t column : data.encoding->columns_of_features())
    names.push_back(data.encoding->name_of_feature(std::ssize(names), column));
  return names;
}

/// Gives the entries of a rank one by one, with their ids. Its constructor is collective.
class NamedEntries {
public:
  NamedEntries(const Communicator& comm, const RatingsData& data)
      : entries_(data.entries), rows_(data.rows.ids.names_of(comm, data.rows.index_of_slot)),
        columns_(data.columns.ids.names_of(comm, data.columns.index_of_slot)) {}

  std::tuple<const std::string&, const std::string&, double> next() {
    for (; at_ == piece_.size(); at_ = 0)
      piece_ = entries_.copy_piece(next_piece_++);
    const Entry& entry = piece_[at_++];
    return {rows_[entry.row], columns_[entry.column], entry.value};
  }

private:
  const EntryList& entries_;
  Fields rows_;
  Fields columns_;
  std::vector<Entry> piece_;
  std::size_t at_ = 0;
  int next_piece_ = 0;
};

void write_delimited(const Communicator& comm, const Destination& destination, char delimiter,
                     const RatingsData& data) {
  NamedEntries entries(comm, data);
  TextOutput output(comm, destination);
  if (const std::size_t count = data.has_values ? 3 : 2;
      data.headings.size() >= count && std::ranges::none_of(data.headings, is_numeric) &&
      std::ranges::count(data.headings, "") == 0)
    add_header(output, delimiter,
               {data.headings.begin(), data.headings.begin() + static_cast<std::ptrdiff_t>(count)});
  output.append_items(data.entries.size(), [&](std::int64_t, std::string& text) {
    const auto [row, column, value] = entries.next();
    add_cell(text, delimiter, row);
    add_cell(text, delimiter, column);
    if (data.has_values)
      add_cell(text, delimiter, fmt::to_string(value));
    end_line(text);
  });
  output.commit();
}

void write_delimited(const Communicator& comm, const Destination& destination, char delimiter,
                     const Dataset& data) {
  const Origin* origin = data.origin.get();
  const bool has_lines =
      comm.sum(origin != nullptr && std::ssize(origin->lines) == data.rows() ? 0 : 1) == 0;
  const bool adds_label = data.labels && !(has_lines && origin->lines_have_labels);
  std::vector<std::string> header = has_lines ? origin->header : feature_headings(data);
  if (adds_label && !header.empty())
    header.push_back(data.encoding && data.encoding->outputs.size() == 1 ? data.encoding->outputs[0]
                                                                         : "label");
  if (!has_lines && data.columns() > longest_line / 2)
    throw Error(
        fmt::format("{}: {} features make lines too long to read back; write the binary form",
                    destination.path, data.columns()));

  TextOutput output(comm, destination);
  add_header(output, delimiter, header);
  const Features features = features_of(data);
  std::vector<double> values;
  output.append_items(data.rows(), [&](std::int64_t row, std::string& text) {
    for (std::string_view rest = has_lines ? origin->lines[row] : std::string_view(); !rest.empty();
         rest.remove_prefix(rest.find('\0') + 1))
      add_cell(text, delimiter, rest.substr(0, rest.find('\0')));
    values.assign(has_lines ? 0 : data.columns(), 0);
    if (!has_lines)
      for_each_value(
          features, {row, row + 1},
          [&](std::int64_t, std::int64_t feature, double value) { values[feature] += value; });
    for (const double value : values)
      text += fmt::format("{}{}", value, delimiter); // format_to does not compile for SYCL
    if (adds_label && data.labels)
      add_cell(text, delimiter, label_name(data.label_names, (*data.labels)(row)));
    if (!text.empty())
      end_line(text);
  });
  output.commit();
}

template <class Data>
void write_one(const Communicator& comm, const Destination& destination, const Data& data) {
  if constexpr (std::is_same_v<Data, Dataset>)
    require_writable(comm, data);
  require_honest_name(destination.path);
  const std::string name = fold_case(destination.path);
  if (name.ends_with(".csv") || name.ends_with(".tsv"))
    write_delimited(comm, destination, name.ends_with(".csv") ? ',' : '\t', data);
  else
    write_binary(comm, destination, data);
}

template <class Data>
void write_both(const Communicator& comm, const std::string& train_path, const Data& train,
                const std::string& test_path, const Data& test) {
  OutputSet files;
  write_one(comm, {train_path, &files}, train);
  write_one(comm, {test_path, &files}, test);
  comm.on_root([&] { files.commit(); });
}

} // namespace

void write_ratings(const Context& context, const std::string& path, const Ratings& ratings) {
  write_one(communicator_of(context), path, data_of(ratings));
}

void write_dataset(const Context& context, const std::string& path, const Dataset& data) {
  write_one(communicator_of(context), path, data);
}

void write_split(const Context& context, const std::string& train_path, const Ratings& train,
                 const std::string& test_path, const Ratings& test) {
  write_both(communicator_of(context), train_path, data_of(train), test_path, data_of(test));
}

void write_split(const Context& context, const std::string& train_path, const Dataset& train,
                 const std::string& test_path, const Dataset& test) {
  write_both(communicator_of(context), train_path, train, test_path, test);
}

void write_predictions(const Context& context, const std::string& path, const Ratings& pairs,
                       const HostVector<const double>& predictions, TableFormat format) {
  const Communicator& comm = communicator_of(context);
  const RatingsData& data = data_of(pairs);
  comm.agree([&] {
    if (std::cmp_not_equal(predictions.size(), data.entries.size()))
      throw Error(fmt::format("rank {} has {} pairs but {} predictions", comm.rank(),
                              data.entries.size(), predictions.size()));
  });
  NamedEntries entries(comm, data);
  TableWriter output(context, path, format, {"row", "column", "prediction"});
  output.append(data.entries.size(), [&](std::int64_t i, TableWriter::Line& line) {
    const auto [row, column, value] = entries.next();
    line.text(row).text(column).number(predictions(i));
  });
  output.commit();
}

} // namespace talus
