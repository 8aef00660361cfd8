#include "comm/exchange.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/util/hash.hpp"
#include "data/ratings/readers.hpp"
#include "data/schema/census.hpp"
#include "data/schema/names.hpp"
#include "io/text/dictionary.hpp"
#include "io/text/fields.hpp"

#include <fmt/format.h>

namespace talus::data {

using namespace io;

namespace {

/// What one thread has read.
class FeatureList {
public:
  void start_row(std::string_view id) { id_ = ids.add(id); }

  /// The whole text, and each of its words, in any letter case.
  void add_text(const std::string& column, std::string_view text) {
    const std::string folded = fold_case(text);
    add(column + '=' + folded);
    const auto is_part = [](unsigned char c) { return std::isalnum(c) != 0 || c >= 0x80; };
    for (auto end = folded.begin(); end != folded.end();) {
      const auto begin = std::find_if(end, folded.end(), is_part);
      end = std::find_if_not(begin, folded.end(), is_part);
      if (begin != end)
        add(column + '=' + std::string(begin, end));
    }
  }

  void add(const std::string& feature) { entries.push_back({id_, features.add(feature), 0}); }

  Dictionary ids;
  Dictionary features;
  EntryList entries;

private:
  Index id_ = 0;
};

/// How a column becomes features.
struct FeatureColumn {
  std::size_t place = 0;
  std::string name;
  std::optional<ColumnType> type = std::nullopt; ///< unless it has text
  std::vector<double> sample = {};               ///< ascending. Empty unless it has quantities

  /// NaN if it is missing, or is a stray word.
  double number_in(const Table& table, const Rows& rows) const try {
    if (table.columns[place].has_numbers())
      return rows.number(place);
    return !type || is_missing(rows.text(place), Among::numbers) ? NAN
                                                                 : type->value_of(rows.text(place));
  } catch (const LineError&) {
    return NAN;
  }

  /// A quantity has a feature for its range, in each of three cuts of the sample. So the closer two
  /// are, the more features they share.
  void add_to(FeatureList& list, const Table& table, const Rows& rows) const {
    const double x = number_in(table, rows);
    if (!std::isfinite(x)) {
      if (const std::string_view text = rows.text(place); !table.columns[place].has_numbers() &&
                                                          !text.empty() &&
                                                          !(table.marks_gaps && is_missing(text)))
        list.add_text(name, text);
      return;
    }
    if (x == std::floor(x) || sample.empty())
      list.add(fmt::format("{}={}", name, x + 0.0));
    const std::int64_t below = std::ranges::lower_bound(sample, x) - sample.begin();
    for (const std::int64_t ranges : {3, 8, 20})
      if (!sample.empty())
        list.add(
            fmt::format("{} in {}/{}", name, below * ranges / (std::ssize(sample) + 1), ranges));
  }
};

/// The one with the `heading`, or else the first, unless only another has a name of that kind.
std::size_t column_of_ids(const Table& table, const std::string& heading) {
  const Role role = meaning_of(heading).role;
  std::optional<std::size_t> alike;
  for (std::size_t place = 0; place < table.columns.size() && table.has_header; ++place) {
    const std::string& name = table.columns[place].name;
    if (!heading.empty() && fold_case(name) == fold_case(heading))
      return place;
    const Meaning meaning = meaning_of(name);
    const bool has_role = (role == Role::item || role == Role::user) && meaning.role == role;
    if (!alike &&
        (place == 0 ? has_role || fold_case(name) == "id" : has_role && meaning.certainty >= 3))
      alike = place;
  }
  return alike.value_or(0);
}

/// As in "[0.25, -1.5]".
bool spells_a_vector(std::string_view text) {
  const std::string_view first = skip_blanks(text.substr(std::min<std::size_t>(1, text.size())));
  const std::string_view number = first.substr(0, first.find_first_of(", ]"));
  return text.starts_with('[') && number.find('.') != std::string_view::npos && to_number(number);
}

/// Collective.
std::vector<FeatureColumn> typed_columns(const Table& table, std::size_t ids) {
  std::vector<Use> uses(table.columns.size(), Use::number);
  uses[ids] = Use::none;
  const std::vector<ColumnCensus> censuses = take_census(table, uses);
  std::vector<FeatureColumn> columns;
  for (std::size_t place = 0; place < table.columns.size(); ++place) {
    const Column& column = table.columns[place];
    if (place == ids || (table.has_header && meaning_of(column.name).role == Role::index))
      continue;
    if (column.type == Type::list || column.type == Type::vector ||
        (!table.first_rows.empty() && place < table.first_rows[0].size() &&
         spells_a_vector(table.first_rows[0][place])))
      table.fail(fmt::format(
          "column {} holds lists; give each tag a row, and each number of a vector a column",
          table.name_of(place)));
    FeatureColumn& added =
        columns.emplace_back(FeatureColumn{place, fold_case(table.name_of(place))});
    const ColumnCensus& census = censuses[place];
    try {
      if (column.has_numbers())
        added.type.emplace();
      else if (census.kind() != kind_category && !column.is_category && !census.holds_codes())
        added.type = census.type_as(census.kind(), table.decimal);
    } catch (const LineError& error) {
      throw Error(
          fmt::format("{}: in column {}, {}", table.source, table.name_of(place), error.what()));
    }
  }
  if (columns.empty())
    table.fail("there is no column of features beside the ids");
  return columns;
}

/// Samples the columns of quantities. Where ids repeat, whole numbers are tags instead, and a
/// column such as `count` is about the row and not about the id. Collective.
void find_quantities(const Table& table, std::size_t ids, const std::vector<Use>& uses,
                     std::vector<FeatureColumn>& columns) {
  constexpr std::int64_t sample_length = 1024;
  constexpr std::int64_t most_categories = 8;
  const Communicator& comm = table.comm;
  const auto each_row = [&](const auto& start, const auto& visit) {
    table.read(uses, [&](int thread, Rows& rows) {
      for (start(thread); rows.next();)
        if (!rows.text(ids).empty())
          visit(thread, rows);
    });
  };
  std::vector<Fields> names(host_threads());
  each_row([&](int thread) { names[thread].clear(); },
           [&](int thread, const Rows& rows) { names[thread].emplace_back(rows.text(ids)); });
  for (Fields& more : std::span(names).subspan(1))
    std::ranges::move(more, std::back_inserter(names[0]));
  const std::int64_t count = comm.sum(std::ssize(names[0]));
  const std::int64_t distinct_ids = number_names(comm, names[0]).ids.count();
  if (distinct_ids <= 2 && count > 50)
    table.fail(fmt::format("column {} has only {} different values in {} rows, so it cannot have "
                           "the ids; put those first",
                           table.name_of(ids), distinct_ids, count));
  const bool has_repeats = distinct_ids < count * 9 / 10;
  if (has_repeats && columns.size() > 1)
    std::erase_if(columns, [&](const FeatureColumn& column) {
      return column.type && meaning_of(table.columns[column.place].name).role == Role::value;
    });

  struct Drawn {
    std::size_t column;
    double value;
  };
  std::vector<std::vector<Drawn>> drawn(host_threads());
  each_row([&](int thread) { drawn[thread].clear(); },
           [&](int thread, const Rows& rows) {
             if (hash_text(rows.text(ids)) % divide_up(count, sample_length) != 0)
               return;
             for (std::size_t c = 0; c < columns.size(); ++c)
               if (const double x = columns[c].number_in(table, rows); std::isfinite(x))
                 drawn[thread].push_back({c, x});
           });
  for (const std::vector<Drawn>& more : std::span(drawn).subspan(1))
    drawn[0].insert(drawn[0].end(), more.begin(), more.end());
  for (const auto& part : comm::exchange(comm, comm::PerRank<Drawn>(comm.size(), drawn[0])))
    for (const auto [column, value] : part)
      columns[column].sample.push_back(value);

  for (FeatureColumn& column : columns) {
    std::ranges::sort(column.sample);
    std::vector<double> distinct;
    std::ranges::unique_copy(column.sample, std::back_inserter(distinct));
    const Numbers numbers = meaning_of(table.columns[column.place].name).numbers;
    const bool is_whole =
        std::ranges::all_of(distinct, [](double x) { return x == std::floor(x); });
    const bool names_things = numbers == Numbers::ids || numbers == Numbers::codes ||
                              (has_repeats && numbers != Numbers::quantities);
    if (std::ssize(distinct) <= most_categories || (is_whole && names_things))
      column.sample.clear();
  }
}

} // namespace

RatingsData read_table_features(const Table& table, const std::string& heading) {
  const bool has_lists = holds_lists(table); // an id, and then any number of tags
  const std::size_t ids = has_lists ? 0 : column_of_ids(table, heading);
  std::vector<FeatureColumn> columns;
  std::vector<Use> uses;
  if (!has_lists) {
    columns = typed_columns(table, ids);
    uses.assign(table.columns.size(), Use::none);
    uses[ids] = Use::name;
    for (const FeatureColumn& column : columns)
      uses[column.place] = column.type ? Use::number : Use::name;
    find_quantities(table, ids, uses, columns);
  }
  std::vector<FeatureList> lists(host_threads());
  RatingsData data;
  data.notes = table.read(uses, [&](int thread, Rows& rows) {
    for (FeatureList& list = lists[thread] = FeatureList(); rows.next();) {
      if (rows.text(ids).empty())
        continue;
      list.start_row(rows.text(ids));
      for (const FeatureColumn& column : columns)
        column.add_to(list, table, rows);
      for (const std::string_view tag : rows.texts().subspan(1))
        if (has_lists && !tag.empty())
          list.add_text("2", tag);
    }
  });

  Fields id_names;
  Fields feature_names;
  for (FeatureList& list : lists) {
    data.entries.splice(std::move(list.entries), static_cast<Index>(id_names.size()),
                        static_cast<Index>(feature_names.size()));
    std::ranges::move(std::move(list.ids).take_names(), std::back_inserter(id_names));
    std::ranges::move(std::move(list.features).take_names(), std::back_inserter(feature_names));
  }
  data.rows = named_axis(table.comm, id_names);
  data.columns = named_axis(table.comm, feature_names);
  data.source = table.source;
  data.format = table.format;
  data.layout = fmt::format("{}; ids in column {}", table.description, table.name_of(ids));
  data.has_values = false;
  data.notes.insert(data.notes.end(), table.notes.begin(), table.notes.end());
  return data;
}

} // namespace talus::data
