#include "io/features/table_samples.hpp"

#include "core/kokkos/host_threads.hpp"
#include "io/features/column_notes.hpp"
#include "io/features/identifiers.hpp"
#include "io/features/row_encoder.hpp"
#include "io/ratings/ids.hpp"
#include "machine/memory.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <numeric>

namespace talus::io {
namespace {

using Encoders = std::vector<std::unique_ptr<RowEncoder>>;

/// Numbers the features of all threads and ranks alike, and returns their names.
std::vector<std::string> unify_features(const Communicator& comm, Encoders& encoders) {
  std::vector<std::string> names;
  std::vector<std::size_t> firsts;
  for (const auto& encoder : encoders) {
    firsts.push_back(names.size());
    std::ranges::move(std::move(encoder->met).take_names(), std::back_inserter(names));
  }
  const Numbering numbering = number_names(comm, names);
  const std::int64_t count = numbering.ids.count();
  if (count > most_features)
    throw Error(fmt::format("there are {} features; the limit is {}", count, most_features));
  run_on_host("talus::io::renumber", static_cast<int>(encoders.size()), [&](int thread) {
    RowList& list = encoders[thread]->list;
    list.width = count;
    for (int piece = 0; piece < list.indices.pieces(); ++piece)
      for (std::int32_t& index : list.indices.piece(piece))
        index = static_cast<std::int32_t>(numbering.indices[firsts[thread] + index]);
  });
  return numbering.ids.names_of(comm, indices_in({0, count}));
}

/// Pairs grow with the square of the columns, so a small file can ask for any amount of memory.
void require_room_for_pairs(const Communicator& comm, const TextFile& file,
                            const Encoding& encoding) {
  const auto columns = static_cast<double>(std::ranges::count(encoding.roles, kind_category));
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

class SampleReader {
public:
  SampleReader(const Records& records, const TableOptions& options)
      : records_(records), comm_(records.comm()), options_(options),
        trained_(options.encoding && !options.encoding->roles.empty() ? options.encoding.get()
                                                                      : nullptr) {
    comm_.agree([&] { lay_out(); });
  }

  Table read() {
    if (options_.describes_columns || !expects_plain_numbers() || !encode()) {
      census_ = take_census(records_, layout_.table, census_uses());
      comm_.agree([&] { settle_types(); });
      encode();
    }
    name_features();
    if (own_.has_categories() && leave_out_identifiers()) {
      encode();
      name_features();
    }
    return finish();
  }

private:
  const Encoding& encoding() const { return trained_ != nullptr ? *trained_ : own_; }

  /// With the kinds that the options ask for, and numbers elsewhere.
  void lay_out() {
    const TableHead& head = records_.head();
    if (trained_ != nullptr) {
      layout_ = match_encoding(head, options_, *trained_);
      kinds_.assign(layout_.table.fields, Encoding::unused);
      for (std::size_t column = 0; column < trained_->roles.size(); ++column)
        if (trained_->roles[column] != kind_label)
          kinds_[layout_.sources[column]] = trained_->roles[column];
      known_.emplace(*trained_);
    } else {
      TableOptions wanted = options_;
      if (options_.encoding) // training had no table
        wanted.unlabelled_columns = static_cast<int>(options_.encoding->width);
      layout_.table = sample_layout(head, wanted);
      const bool one_hot = options_.one_hot && !options_.encoding;
      kinds_.assign(layout_.table.fields, one_hot ? kind_category : kind_number);
      is_open_.assign(layout_.table.fields, !one_hot && !options_.encoding);
      const auto settle = [&](std::size_t field, char kind) {
        kinds_[field] = kind;
        is_open_[field] = false;
      };
      if (!options_.encoding) {
        for (const std::size_t field : head.categories)
          settle(field, kind_category);
        for (const std::string& column : options_.numeric_columns)
          settle(layout_.table.locate(column), kind_number);
      }
    }
    apply_kinds();
  }

  void apply_kinds() {
    if (trained_ == nullptr) {
      own_ = {.interactions = options_.interactions};
      layout_.sources = choose_encoding(layout_.table, kinds_, own_).sources;
    }
    const std::vector<std::size_t> features = layout_.table.other_fields();
    if (kinds_[0] == kind_category && !features.empty() && features[0] == 0)
      admit_comment_like_samples(records_.head(), layout_.table);
    if (const TextFile* text = records_.head().text;
        text != nullptr && encoding().interactions == 2)
      require_room_for_pairs(comm_, *text, encoding());
  }

  bool expects_plain_numbers() const {
    // A price such as $5 would pass for the name of a class.
    const auto& lines = records_.head().lines;
    for (const std::size_t label : layout_.table.chosen)
      if (label < lines.back().size() && !is_numeric(lines.back()[label]) &&
          is_quantity(lines.back()[label]))
        return false;
    return encoding().roles.find_first_not_of({kind_number, kind_category, kind_label}) ==
           std::string::npos;
  }

  std::vector<Use> uses() const {
    std::vector<Use> wanted(layout_.table.fields, options_.keep_fields ? Use::text : Use::none);
    if (options_.keep_fields)
      return wanted;
    for (const std::size_t field : layout_.table.other_fields())
      if (kinds_[field] != Encoding::unused)
        wanted[field] = kinds_[field] == kind_number ? Use::number : Use::text;
    for (const std::size_t field : layout_.table.chosen)
      wanted[field] = Use::number;
    if (const auto weight = layout_.table.weight)
      wanted[*weight] = Use::number;
    return wanted;
  }

  std::vector<Use> census_uses() const {
    std::vector<Use> wanted = uses();
    for (std::size_t field = 0; field < wanted.size(); ++field) {
      const bool is_label = std::ranges::count(layout_.table.chosen, field) > 0;
      if (options_.describes_columns)
        wanted[field] = Use::number;
      else if (kinds_[field] == kind_category && !is_label && field != layout_.table.weight)
        wanted[field] = Use::none;
    }
    return wanted;
  }

  ColumnType type_of(std::size_t field, char kind) const {
    const TableLayout& table = layout_.table;
    std::optional<Decimal> likely = table.decimal;
    if (!likely && trained_ != nullptr &&
        (trained_->decimal == Decimal::point || table.delimiter != ","))
      likely = trained_->decimal;
    try {
      ColumnType type = census_[field].type_as(kind, likely);
      if (options_.text.decimal)
        type.decimal = options_.text.decimal;
      return type;
    } catch (const LineError& error) {
      throw Error(fmt::format("{}: in column {}, {}, or see `.dropped_columns`", table.path,
                              table.name_of(field), error.what()));
    }
  }

  void settle_types() {
    TableLayout& table = layout_.table;
    layout_.types.assign(table.fields, {kind_category, table.decimal});
    for (const std::size_t field : table.other_fields()) {
      const bool is_open = trained_ == nullptr && is_open_[field];
      const bool is_quantified =
          trained_ == nullptr && !options_.encoding && kinds_[field] == kind_number &&
          census_[field].kind() != kind_category; // as `numeric_columns` may be
      const char expected = is_open || is_quantified ? census_[field].kind() : kinds_[field];
      if (expected == kind_category && is_open && census_[field].mixes_numbers_and_words())
        mixed_.push_back(field);
      if (expected != kind_category && expected != Encoding::unused)
        layout_.types[field] = type_of(field, expected);
      if (trained_ == nullptr)
        kinds_[field] = layout_.types[field].kind;
      else if ((expected == kind_percentage) != (layout_.types[field].kind == kind_percentage) &&
               !census_[field].is_empty())
        table.notes.push_back(fmt::format("{}: only one of this file and training has percent "
                                          "signs in column {}; 13.5% is read as 13.5",
                                          table.path, table.name_of(field)));
    }
    const bool were_words = options_.encoding && !options_.encoding->classes.empty();
    for (const std::size_t field : table.chosen)
      if (const char kind = census_[field].kind();
          !were_words && (kind == kind_number || kind == kind_percentage))
        layout_.types[field] = type_of(field, kind);
    if (const auto weight = table.weight)
      layout_.types[*weight] = type_of(*weight, kind_number);
    apply_kinds();
  }

  /// Before the census, it gives up at the first fault, and returns false. Collective.
  bool encode() {
    const bool is_trial = layout_.types.empty();
    encoders_ = Encoders(host_threads());
    std::vector<std::int64_t> faults(host_threads());
    records_.read_in_parallel(layout_.table, uses(), [&](int thread, const auto& for_each) {
      encoders_[thread] =
          std::make_unique<RowEncoder>(encoding(), layout_, options_, known_ ? &*known_ : nullptr);
      RowEncoder& encoder = *encoders_[thread];
      faults[thread] = 0;
      try {
        for_each([&](const Record& record) { encoder.add(record); });
      } catch (const LineError&) {
        if (!is_trial)
          throw;
        faults[thread] = 1;
      }
    });
    const bool has_numbers =
        total([](const RowEncoder& one) { return one.list.labels.has_numbers(); }) > 0;
    const bool has_words =
        total([](const RowEncoder& one) { return one.list.labels.has_words(); }) > 0;
    return comm_.sum(std::reduce(faults.begin(), faults.end())) == 0 && !(has_numbers && has_words);
  }

  void name_features() {
    if (own_.has_categories())
      own_.features = unify_features(comm_, encoders_);
  }

  /// Over all threads and ranks.
  template <class Count>
  std::int64_t total(Count count) const {
    std::int64_t own = 0;
    for (const auto& encoder : encoders_)
      own += static_cast<std::int64_t>(count(*encoder));
    return comm_.sum(own);
  }

  /// A word that no other row has can tell nothing about another row, and would cost a feature.
  bool leave_out_identifiers() {
    own_.width = std::ssize(own_.features);
    const std::int64_t rows = total([](const RowEncoder& one) { return one.list.rows; });
    TableLayout& table = layout_.table;
    const std::vector<std::int64_t> columns = identifier_columns(own_, rows);
    if (options_.one_hot || columns.empty() || columns.size() == table.other_fields().size())
      return false;
    for (const std::int64_t column : columns) {
      const std::size_t field = layout_.sources[column];
      table.dropped.push_back(field);
      std::erase(mixed_, field);
      table.notes.push_back(fmt::format("{}: the column {} is different in every row, so it is "
                                        "left out; {} does that without this note",
                                        table.path, shown(table.name_of(field)),
                                        option_to_drop(table.name_of(field))));
    }
    comm_.agree([&] { apply_kinds(); });
    return true;
  }

  Table finish() {
    const TableLayout& layout = layout_.table;
    if (trained_ == nullptr && options_.interactions == 2 && !options_.one_hot &&
        std::ranges::count(own_.roles, kind_category) < 2)
      throw OptionError("`.interactions` needs two columns of categories; see also `.one_hot`");
    std::vector<RowList> lists;
    Origin origin;
    std::int64_t unlabelled = 0;
    std::vector<std::int64_t> missing(encoding().roles.size());
    const std::int64_t unknown =
        total([](const RowEncoder& one) { return one.unknown_categories; });
    for (const auto& encoder : encoders_) {
      lists.push_back(std::move(encoder->list));
      std::ranges::move(encoder->lines, std::back_inserter(origin.lines));
      std::ranges::transform(missing, encoder->missing_categories, missing.begin(), std::plus());
      unlabelled += encoder->unlabelled;
    }
    comm_.sum_each(missing);
    const Storage dense = options_.gives_floats() ? Storage::floats : Storage::doubles;
    Table data =
        join_rows(comm_, layout.path, std::move(lists),
                  encoding().has_categories() ? Storage::sparse : dense, layout.chosen.size());
    data.format = records_.format();
    if (layout.weight)
      data.weights = joined_weights();
    data.may_have_gaps = true;
    data.is_rounded = std::holds_alternative<HostMatrix<float>>(data.features);
    data.unlabelled = unlabelled;
    data.origin = std::move(origin);
    data.origin.lines_have_labels = !layout.chosen.empty();
    for (const std::size_t field : options_.keep_fields && !layout.header.empty()
                                       ? fields_to_keep(layout, options_)
                                       : std::vector<std::size_t>())
      data.origin.header.push_back(layout.header[field]);
    for (const std::size_t label :
         layout.header.empty() ? std::vector<std::size_t>() : layout.chosen)
      data.outputs.push_back(layout.header[label]);
    data.label_column = data.outputs.size() == 1 ? data.outputs[0] : options_.label_column;
    if (layout.chosen.empty())
      data.label_column.clear();

    own_.width = data.columns();
    own_.decimal = decimal_of_file();
    if (options_.encoding && trained_ == nullptr && own_.width != options_.encoding->width)
      throw Error(fmt::format("{}: the file has {} columns, but training had {} and a label; see "
                              "also `.dropped_columns`",
                              layout.path, layout.fields - layout.dropped.size(),
                              options_.encoding->width));
    data.layout = describe_samples(layout_, encoding());
    data.notes = layout.notes;
    for (const std::size_t field : mixed_)
      data.notes.push_back(
          fmt::format("{}: the column {} has both numbers and words, and is taken for categories",
                      layout.path, shown(layout.name_of(field))));
    add_category_notes(layout_, encoding(), trained_ != nullptr, {missing, unknown}, data.notes);
    if (options_.describes_columns)
      data.origin.columns = summarize_columns(layout_, own_, census_, std::ssize(data.label_names));
    data.encoding =
        options_.encoding ? options_.encoding : std::make_shared<const Encoding>(std::move(own_));
    return data;
  }

  HostVector<double> joined_weights() const {
    std::size_t rows = 0;
    for (const auto& encoder : encoders_)
      rows += encoder->weights.size();
    const HostVector<double> weights("talus::io::weights", rows);
    for (double* out = weights.data(); const auto& encoder : encoders_)
      out = std::ranges::copy(encoder->weights, out).out;
    return weights;
  }

  /// The sign that the first lines prove, or else the first column that does.
  std::optional<Decimal> decimal_of_file() const {
    std::optional<Decimal> decimal = layout_.table.decimal;
    for (const ColumnType& type : layout_.types)
      decimal = decimal ? decimal : type.decimal;
    return decimal;
  }

  const Records& records_;
  const Communicator& comm_;
  const TableOptions& options_;
  const Encoding* trained_; ///< if this is a later file, and training had a table
  Encoding own_;            ///< otherwise
  std::optional<KnownFeatures> known_;
  EncodedLayout layout_;
  std::string kinds_;         ///< a ColumnKind for each field
  std::vector<bool> is_open_; ///< for each field, whether its values decide that
  std::vector<ColumnCensus> census_;
  std::vector<std::size_t> mixed_; ///< the fields of categories that have numbers among them
  Encoders encoders_;
};

} // namespace

Table read_table_samples(const Records& records, const TableOptions& options) {
  return SampleReader(records, options).read();
}

} // namespace talus::io
