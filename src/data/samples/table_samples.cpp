#include "core/kokkos/host_threads.hpp"
#include "data/samples/categories.hpp"
#include "data/samples/column_notes.hpp"
#include "data/samples/identifiers.hpp"
#include "data/samples/readers.hpp"
#include "data/samples/row_encoder.hpp"
#include "io/text/fields.hpp"

#include <fmt/format.h>

namespace talus::data {

using namespace io;

namespace {

char kind_of(const Column& column) {
  if (column.is_category)
    return kind_category;
  if (column.type == Type::boolean || column.type == Type::time)
    return column.type == Type::time ? kind_time : kind_boolean;
  return kind_number;
}

class SampleReader {
public:
  SampleReader(const Table& table, const SampleRequest& request, const SampleTable* labels)
      : table_(table), comm_(table.comm), request_(request), labels_(labels), plan_{table, request},
        columns_(plan_.columns), limits_(host_threads(), -1) {
    comm_.agree([&] { lay_out(); });
  }

  SampleTable read() && {
    if (request_.describes_columns || !expects_plain_numbers() || !encode()) {
      settle_types();
      encode();
    }
    join();
    for (const auto finds : {&SampleReader::finds_totals, &SampleReader::finds_identifiers})
      if ((this->*finds)()) {
        samples_ = {};
        encode();
        join();
      }
    return finish();
  }

private:
  bool is_training() const { return !request_.encoding; }
  bool is_text(std::size_t column) const { return !table_.columns[column].has_numbers(); }

  template <class... Parts>
  void note(fmt::format_string<Parts...> text, Parts&&... parts) {
    columns_.notes.push_back(table_.source + ": " +
                             fmt::format(text, std::forward<Parts>(parts)...));
  }

  /// With the kinds that training, the options or the format give, and numbers elsewhere.
  void lay_out() {
    plan_.encoding =
        is_training() || request_.encoding->roles.empty() ? &own_ : request_.encoding.get();
    if (is_training()) {
      columns_ = choose_columns(table_, request_);
      is_open_.assign(table_.columns.size(), !request_.one_hot);
      std::vector<std::size_t> numeric;
      for (const std::string& name : request_.numeric_columns)
        numeric.push_back(table_.locate(name));
      for (const std::size_t column : columns_.features()) {
        Column declared = table_.columns[column];
        const bool is_given = std::ranges::count(numeric, column) > 0;
        declared.is_category = (declared.is_category || request_.one_hot) && !is_given;
        columns_.kinds[column] = kind_of(declared);
        is_open_[column] = is_open_[column] && !is_given;
      }
      own_ = encoding_of(table_, columns_);
    } else {
      if (plan_.encoding == &own_) { // training had no table
        own_ = *request_.encoding;
        own_.roles = std::string(std::min<std::size_t>(own_.width, longest_line), kind_number) +
                     char{kind_label};
      }
      columns_ = match_columns(table_, request_, *plan_.encoding);
    }
    for (const char kind : columns_.kinds)
      plan_.types.push_back({kind == kind_unused ? char{kind_number} : kind, table_.decimal});
    for (const std::size_t column : columns_.labels)
      plan_.types[column].kind = kind_of(table_.columns[column]) == kind_number && !is_text(column)
                                     ? kind_number
                                     : kind_category;
    require_room(table_.source, table_.own_rows.value_or(0), std::ssize(columns_.features()),
                 request_.gives_floats() ? sizeof(float) : sizeof(double));
  }

  bool expects_plain_numbers() const {
    // A price such as $5 would pass for the name of a class.
    const auto is_amount = [&](std::size_t column) {
      return is_text(column) && std::ranges::any_of(table_.first_rows, [&](const Fields& row) {
               return !is_numeric(row[column]) && to_amount(row[column], Decimal::point);
             });
    };
    return std::ranges::none_of(columns_.labels, is_amount) &&
           std::ranges::all_of(columns_.features(), [&](std::size_t column) {
             return !is_text(column) || columns_.kinds[column] == kind_number ||
                    columns_.kinds[column] == kind_category;
           });
  }

  std::vector<Use> uses() const {
    std::vector<Use> wanted(table_.columns.size(), request_.keep_fields ? Use::name : Use::none);
    for (const std::size_t column : columns_.features())
      wanted[column] = columns_.kinds[column] == kind_category
                           ? Use::category
                           : std::max(wanted[column], Use::number);
    for (const std::size_t column : columns_.labels)
      wanted[column] = std::max(
          wanted[column], plan_.types[column].kind == kind_category ? Use::name : Use::number);
    if (const auto column = columns_.weight)
      wanted[*column] = std::max(wanted[*column], Use::number);
    return wanted;
  }

  ColumnType type_of(std::size_t column, char kind) const {
    constexpr int first_year_of_posix = 1969;
    const Encoding& encoding = *plan_.encoding;
    const bool takes_training_sign =
        !table_.decimal && (encoding.decimal == Decimal::point || !table_.is_cut_at_commas);
    try {
      ColumnType type = census_[column].type_as(
          kind, takes_training_sign ? encoding.decimal : table_.decimal,
          encoding.has_first_conventions ? first_year_of_posix : first_short_year);
      type.decimal = request_.text.decimal ? request_.text.decimal : type.decimal;
      return type;
    } catch (const LineError& error) {
      throw Error(fmt::format("{}: in column {}, {}, or see `.dropped_columns`", table_.source,
                              table_.name_of(column), error.what()));
    }
  }

  /// The kind of a column of text in a training file.
  char infer_kind(std::size_t column, bool takes_codes) {
    const ColumnCensus& census = census_[column];
    if (!is_open_[column] || columns_.kinds[column] == kind_category)
      return columns_.kinds[column] == kind_category || census.kind() == kind_category
                 ? columns_.kinds[column]
                 : census.kind();
    if (takes_codes && census.holds_codes()) {
      has_ids_ = true;
      remarks_.emplace_back(
          column, fmt::format("holds codes, so it is taken for categories{}",
                              census.mixes_numbers_and_words()
                                  ? ""
                                  : "; `.numeric_columns = " + as_argument(table_.name_of(column)) +
                                        "` makes it numbers"));
      return kind_category;
    }
    if (census.kind() == kind_category && census.mixes_numbers_and_words())
      remarks_.emplace_back(column, "has both numbers and words, and is taken for categories");
    return census.kind();
  }

  void settle_types() {
    std::vector<Use> wanted = uses();
    for (std::size_t column = 0; column < wanted.size(); ++column)
      if (request_.describes_columns || !is_text(column) || wanted[column] == Use::category)
        wanted[column] = request_.describes_columns ? Use::number : Use::none;
    census_ = take_census(table_, wanted);
    plan_.is_trial = false;
    comm_.agree([&] {
      constexpr int most_codes = 10; // more are the sign of a format that pads all numbers
      const bool takes_codes =
          !request_.keep_ids &&
          std::ranges::count_if(census_, &ColumnCensus::holds_codes) <= most_codes;
      for (const std::size_t column : columns_.features()) {
        if (!is_text(column))
          continue;
        const char expected =
            is_training() ? infer_kind(column, takes_codes) : columns_.kinds[column];
        plan_.types[column] = expected == kind_category ? ColumnType{kind_category, table_.decimal}
                                                        : type_of(column, expected);
        if (is_training())
          columns_.kinds[column] = plan_.types[column].kind;
        else if ((expected == kind_percentage) != (plan_.types[column].kind == kind_percentage) &&
                 !census_[column].is_empty())
          note("only one of this file and training has percent signs in column {}; 13.5% is read "
               "as 13.5",
               table_.name_of(column));
      }
      for (const std::size_t column : columns_.labels)
        if (const char kind = census_[column].kind();
            is_text(column) && plan_.encoding->classes.empty() &&
            (kind == kind_number || kind == kind_percentage))
          plan_.types[column] = type_of(column, kind);
      if (const auto column = columns_.weight; column && is_text(*column))
        plan_.types[*column] = type_of(*column, kind_number);
      if (is_training())
        own_ = encoding_of(table_, columns_);
    });
  }

  /// Over all threads and ranks.
  template <class Count>
  std::int64_t total(Count count) const {
    std::int64_t own = 0;
    for (const auto& encoder : encoders_)
      own += static_cast<std::int64_t>(count(*encoder));
    return comm_.sum(own);
  }

  /// A trial gives up at the first fault, and returns false.
  bool encode() {
    encoders_ = std::vector<std::unique_ptr<RowEncoder>>(host_threads());
    std::vector<std::int64_t> faults(host_threads());
    passed_over_ = table_.read(uses(), [&](int thread, Rows& rows) {
      RowEncoder& encoder = *(encoders_[thread] = std::make_unique<RowEncoder>(plan_));
      faults[thread] = 0;
      try {
        for (const std::int64_t limit = limits_[thread]; encoder.list.rows != limit && rows.next();)
          encoder.add(rows);
      } catch (const LineError&) {
        if (!plan_.is_trial)
          throw;
        faults[thread] = 1;
      }
    });
    const bool has_numbers =
        total([](const RowEncoder& one) { return one.labels.has_numbers; }) > 0;
    const bool has_words = total([](const RowEncoder& one) { return one.labels.words.size(); }) > 0;
    return comm_.max(std::ranges::max(faults)) == 0 && !(has_numbers && has_words);
  }

  SparseRows join_named(NamedRows rows) {
    return is_training() ? number_features(comm_, table_.source, std::move(rows), own_)
                         : match_features(comm_, std::move(rows), *plan_.encoding);
  }

  /// Makes `samples_` of what the encoders have.
  void join() {
    NamedRows rows;
    std::vector<LabelList> labels;
    std::vector<double> weights;
    for (const auto& encoder : encoders_) {
      rows.lists.push_back(std::move(encoder->list));
      rows.names.push_back(std::move(encoder->met).take_names());
      labels.push_back(std::move(encoder->labels));
      weights.insert(weights.end(), encoder->weights.begin(), encoder->weights.end());
    }
    samples_.source = table_.source;
    const std::int64_t width = std::ssize(columns_.features());
    if (plan_.encoding->has_categories())
      samples_.features = join_named(std::move(rows));
    else
      comm_.agree([&] {
        samples_.features = request_.gives_floats()
                                ? Features(join_dense<float>(rows.lists, width))
                                : Features(join_dense<double>(rows.lists, width));
      });
    own_.width = samples_.columns();
    join_labels(comm_, std::move(labels), columns_.labels.size(), samples_);
    if (columns_.weight)
      std::ranges::copy(weights,
                        samples_.weights.emplace("talus::data::weights", weights.size()).data());
    if (labels_ != nullptr)
      attach_labels(comm_, *labels_, samples_);
  }

  bool finds_totals() {
    if (!table_.marks_gaps || request_.contents != Contents::features_and_label ||
        !request_.skips_unlabelled() || !ends_with_totals(comm_, samples_))
      return false;
    const bool is_last =
        comm_.sum_before(samples_.rows()) + samples_.rows() == comm_.sum(samples_.rows());
    for (std::size_t thread = encoders_.size(); is_last && thread-- > 0;)
      if (const std::int64_t rows = encoders_[thread]->list.rows; rows > 0) {
        limits_[thread] = rows - 1;
        break;
      }
    note("the last row holds the totals of the others, so it is left out");
    return true;
  }

  bool finds_identifiers() {
    if (!is_training())
      return false;
    std::vector<bool> open;
    for (std::size_t column = 0; column < own_.roles.size(); ++column)
      open.push_back(
          is_open_[columns_.sources[column]] &&
          (own_.roles[column] == kind_category || !(request_.keep_ids || request_.keep_fields)));
    const std::vector<std::size_t> found = identifier_columns(comm_, samples_, own_, open);
    for (const std::size_t place : found) {
      const std::size_t column = columns_.sources[place];
      const std::string name = table_.name_of(column);
      if (std::exchange(columns_.kinds[column], kind_unused) == kind_category) {
        note("the column {} is different in every row, so it is left out; {} does that without "
             "this note",
             shown(name), option_to_drop(name));
      } else {
        note("the column {} looks like a row number or an id, so it is left out; `.numeric_columns "
             "= {}` keeps it",
             shown(name), as_argument(name));
        has_ids_ = true;
      }
    }
    if (!found.empty())
      own_ = encoding_of(table_, columns_);
    return !found.empty();
  }

  void note_categories() {
    for (const auto& [column, remark] : remarks_)
      if (columns_.kinds[column] == kind_category)
        note("the column {} {}", shown(table_.name_of(column)), remark);
    std::vector<std::int64_t> missing(plan_.encoding->roles.size());
    for (const auto& encoder : encoders_)
      std::ranges::transform(missing, encoder->missing_categories, missing.begin(), std::plus());
    comm_.sum_each(missing);
    if (const std::string list = list_counts(*plan_.encoding, missing); !list.empty())
      note("missing categories are filled with {}: {}",
           is_training() ? "a category of their own"
                         : "that of training's gaps, or else with its commonest",
           list);
    const auto* sparse = std::get_if<SparseRows>(&samples_.features);
    if (const std::int64_t unknown =
            comm_.sum(sparse == nullptr ? 0
                                        : samples_.rows() * std::ssize(columns_.features()) -
                                              sparse->offsets(samples_.rows()));
        unknown > 0)
      note("fields with a category that training did not see, which count for nothing: {}",
           unknown);
    if (is_training())
      std::ranges::move(doubt_features(table_.source, own_, comm_.sum(samples_.rows())),
                        std::back_inserter(columns_.notes));
  }

  /// A line for every column.
  std::vector<ColumnSummary> summarize() const {
    std::vector<ColumnSummary> lines(table_.columns.size());
    for (std::size_t column = 0; column < lines.size(); ++column)
      lines[column] = census_[column].summary(table_, column);
    for (std::size_t place = 0; const ColumnSummary& used : plan_.encoding->describe())
      if (const std::size_t column = columns_.sources[place++]; used.role == "feature")
        lines[column] = {lines[column].name, used.role, used.type,
                         used.range.empty() ? census_[column].range(plan_.types[column])
                                            : used.range,
                         lines[column].missing};
    for (const std::size_t column : columns_.labels) {
      lines[column].role = "label";
      if (!samples_.label_names.empty())
        lines[column] = {lines[column].name, "label", "category",
                         fmt::format("{} values", samples_.label_names.size()),
                         lines[column].missing};
    }
    return lines;
  }

  void record_origin() {
    Origin& origin = samples_.own_origin();
    for (const auto& encoder : encoders_)
      std::ranges::move(encoder->lines, std::back_inserter(origin.lines));
    origin.lines_have_labels = !columns_.labels.empty();
    origin.lacks_ids = has_ids_;
    if (request_.describes_columns)
      origin.columns = summarize();
    if (!table_.has_header)
      return;
    for (const std::size_t column : plan_.kept_columns())
      origin.header.push_back(table_.columns[column].name);
    for (const std::size_t column : columns_.labels)
      origin.outputs.push_back(table_.columns[column].name);
  }

  SampleTable finish() {
    if (const std::int64_t count = total([](const RowEncoder& one) { return one.unlabelled; });
        count > 0) {
      if (comm_.sum(samples_.rows()) == 0)
        throw Error(table_.source +
                    ": the label is missing in every row; see also `.label_column`");
      note("rows with a missing label are skipped: {}{}", count,
           table_.marks_gaps && !samples_.label_names.empty() && request_.missing == Missing::fill
               ? "; if NA or the like is a class, give `.missing = empty`"
               : "");
    }
    note_categories();
    own_.interactions = request_.interactions;
    if (is_training() && own_.interactions == 2 && !request_.one_hot &&
        std::ranges::count(own_.roles, kind_category) < 2)
      throw OptionError("`.interactions` needs two columns of categories; see also `.one_hot`");
    if (plan_.encoding->interactions == 2 && plan_.encoding->has_categories())
      samples_.features = join_named(
          with_pairs(comm_, table_.source,
                     std::get<SparseRows>(std::exchange(samples_.features, {})), *plan_.encoding));
    record_origin();
    // The sign that the first lines prove, or else the first column that does.
    own_.decimal = table_.decimal;
    for (const ColumnType& type : plan_.types)
      own_.decimal = own_.decimal ? own_.decimal : type.decimal;
    samples_.format = table_.format;
    samples_.layout = describe_samples(table_, columns_);
    for (const Fields& notes : {columns_.notes, passed_over_, table_.notes})
      samples_.notes.insert(samples_.notes.begin(), notes.begin(), notes.end());
    samples_.encoding =
        is_training() ? std::make_shared<const Encoding>(std::move(own_)) : request_.encoding;
    return std::move(samples_);
  }

  const Table& table_;
  const Communicator& comm_;
  const SampleRequest& request_;
  const SampleTable* labels_;
  EncodingPlan plan_;
  SampleColumns& columns_;
  Encoding own_;              ///< unless training had a table
  std::vector<bool> is_open_; ///< for each column, whether the options leave its use to its values
  std::vector<ColumnCensus> census_;
  std::vector<std::pair<std::size_t, std::string>> remarks_; ///< on why a column holds categories
  bool has_ids_ = false;                                     ///< as `Origin::lacks_ids`
  std::vector<std::int64_t> limits_; ///< for each thread, the most rows to take
  std::vector<std::unique_ptr<RowEncoder>> encoders_;
  Fields passed_over_;
  SampleTable samples_;
};

} // namespace

SampleTable read_table_samples(const Table& table, const SampleRequest& request,
                               const SampleTable* labels) {
  return SampleReader(table, request, labels).read();
}

} // namespace talus::data
