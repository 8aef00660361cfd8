#include "io/ratings/ratings_columns.hpp"

#include "io/columns/roles.hpp"
#include "io/text/values.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace talus::io {
namespace {

using Place = std::optional<std::size_t>;
using Places = std::vector<std::size_t>;

/// What the name and the first rows say about a column.
struct Clues : NamedRole {
  bool has_numbers = false;
  bool has_unix_times = false;
  bool has_gaps = false;
  bool has_words = false;
  bool has_fractions = false;
  bool is_distinct = false;
  bool counts_rows = true;
  double largest = 0;

  bool is_certainly(Role wanted) const { return role == wanted && certainty > doubtful_name; }
  /// Dates say so themselves. But a column of numbers that is called play_time may hold values.
  bool holds_times() const { return has_unix_times || (role == Role::time && certainty > 2); }
};

Clues clues_to(const TableHead& head, const TableLayout& layout, std::size_t field) {
  Clues clues{layout.header.empty() ? NamedRole{} : role_of(layout.header[field])};
  if (clues.role == Role::label) // a target or a class may well be an id
    static_cast<NamedRole&>(clues) =
        is_one_of(layout.header[field], {"label"}) ? NamedRole{Role::value, 2} : NamedRole{};
  std::size_t dates = 0;
  std::size_t unix_times = 0;
  std::multiset<std::string> values;
  const auto rows = std::span(head.lines).subspan(layout.header == head.fields() ? 1 : 0);
  for (const auto& row : rows) {
    const std::string text = field < row.size() ? row[field] : "";
    if (is_missing_number(text)) {
      clues.has_gaps = true;
      continue;
    }
    values.insert(text);
    const auto amount = to_amount(text, layout.decimal.value_or(Decimal::point));
    const double size = std::fabs(amount.value_or(Amount{}).value);
    clues.has_fractions = clues.has_fractions || size != std::floor(size);
    clues.counts_rows = clues.counts_rows && (values.size() == 1 || size == clues.largest + 1);
    // From 1993 to 2039, in seconds or in thousandths of one, down to nanoseconds.
    double seconds = size;
    for (int step = 0; step < 3 && seconds > 1e11; ++step)
      seconds /= 1e3;
    unix_times += size == std::floor(size) && seconds > 7.5e8 && seconds < 2.2e9 ? 1 : 0;
    dates += !amount && to_time(text) ? 1 : 0;
    (amount || is_numeric(text) ? clues.has_numbers : clues.has_words) = true;
    clues.largest = std::max(clues.largest, size);
  }
  clues.is_distinct = std::set(values.begin(), values.end()).size() == rows.size();
  clues.has_unix_times = clues.role != Role::value && unix_times > 1 && unix_times == values.size();
  if (dates > 0 && dates == values.size() && clues.role != Role::user && clues.role != Role::item)
    static_cast<NamedRole&>(clues) = {Role::time, 3};
  return clues;
}

class ColumnChoice {
public:
  ColumnChoice(const TableHead& head, const ReadOptions& options, TableLayout& layout)
      : head_(head), options_(options), layout_(layout) {
    for (std::size_t field = 0; field < layout.fields; ++field)
      clues_.push_back(clues_to(head, layout, field));
    first_ = std::min(index_fields(layout.header), layout.fields - 2);
    if (is_counter(first_))
      ++first_;
  }

  void choose() {
    if (!take_ids_of_training()) {
      refuse_pivot_table();
      choose_ids();
    }
    const Place value = choose_value();
    if (value)
      layout_.chosen.push_back(*value);
    else if (options_.require_values)
      refuse_lack_of_values();
  }

private:
  /// As pandas's reset_index and a database's key leave one. Two ids and a value must remain.
  bool is_counter(std::size_t field) const {
    return !layout_.header.empty() &&
           is_one_of(layout_.header[field], {"id", "index", "row", "no"}) &&
           clues_[field].counts_rows && clues_[field].is_distinct && head_.lines.size() > 3 &&
           clues_.size() >
               field + (lowercase(layout_.header[field]) == "index" && !options_.require_values
                            ? 2
                            : 3);
  }

  Place trained_on(std::size_t role) const {
    for (std::size_t field = 0; field < layout_.header.size(); ++field)
      if (role < options_.trained_on.size() && !layout_.header[field].empty() &&
          lowercase(layout_.header[field]) == lowercase(options_.trained_on[role]))
        return field;
    return std::nullopt;
  }

  bool take_ids_of_training() {
    const Place user = trained_on(0);
    const Place item = trained_on(1);
    if (user && item && user != item)
      layout_.chosen = {*user, *item};
    return !layout_.chosen.empty();
  }

  template <class Test>
  Places fields_that(Test test) const {
    Places found;
    for (std::size_t field = first_; field < clues_.size(); ++field)
      if (std::ranges::count(layout_.chosen, field) == 0 && test(field))
        found.push_back(field);
    return found;
  }

  /// The fields with the most certain name for `role`. A good name in the `usual` place is enough.
  Places named(Role role, std::size_t usual, int least_certainty) const {
    int best = least_certainty;
    for (const Clues& clues : clues_)
      best = std::max(best, clues.role == role ? clues.certainty : 0);
    if (usual < clues_.size() && clues_[usual].role == role &&
        clues_[usual].certainty >= std::min(best, 3))
      return {usual};
    return fields_that([&](std::size_t field) {
      return clues_[field].role == role && clues_[field].certainty == best;
    });
  }

  bool can_be_id(std::size_t field) const {
    const Clues& clues = clues_[field];
    return clues.role != Role::time && clues.role != Role::index &&
           !clues.is_certainly(Role::value);
  }

  bool can_be_value(std::size_t field) const {
    const Clues& clues = clues_[field];
    return clues.has_numbers && !clues.holds_times() && clues.role != Role::index &&
           !clues.is_certainly(Role::user) && !clues.is_certainly(Role::item) &&
           (layout_.header.empty() || !names_an_id(layout_.header[field]));
  }

  /// The option that would choose these fields.
  std::string option_for(const Places& fields) const {
    std::vector<std::string> names;
    for (const std::size_t field : fields) {
      const std::string name = layout_.name_of(field);
      const bool is_safe = name.find_first_of(" ,`'\"$;()&|<>*?") == std::string::npos &&
                           std::ranges::count(layout_.header, name) == 1;
      names.push_back(is_safe ? name : std::to_string(field + 1));
    }
    return fmt::format("`.columns = {}`", fmt::join(names, ","));
  }

  [[noreturn]] void refuse_doubt(std::string_view what, Places suggested) const {
    const Places values = named(Role::value, first_ + 2, doubtful_name);
    if (suggested.size() == 2 && !values.empty())
      suggested.push_back(values.front());
    for (std::size_t field = first_; options_.require_values && field < clues_.size(); ++field)
      if (suggested.size() == 2 && can_be_value(field) && std::ranges::count(suggested, field) == 0)
        suggested.push_back(field);
    head_.fail(fmt::format("the columns {} leave it in doubt which {}; choose the user, the item "
                           "and any value, as in {}",
                           shown(fmt::to_string(fmt::join(head_.fields(), ", "))), what,
                           option_for(suggested)));
  }

  /// A row for each user and a column for each item: all numbers, with gaps or with no room for
  /// ids.
  void refuse_pivot_table() const {
    constexpr double largest_rating = 100;
    // Its header may be the numbers of the items.
    TableLayout with_header = head_.with_header();
    std::vector<Clues> cells;
    for (std::size_t field = 1; field < clues_.size(); ++field)
      cells.push_back(clues_to(head_, with_header, field));
    const auto all_cells = [&](auto test) { return std::ranges::all_of(cells, test); };
    const auto gaps = std::ranges::count(cells, true, &Clues::has_gaps);
    const bool unnamed_numbers = all_cells([](const Clues& cell) {
      return !cell.has_words && !cell.is_certainly(Role::value) && !cell.is_certainly(Role::user) &&
             !cell.is_certainly(Role::item) && cell.role != Role::time;
    });
    const bool small = all_cells([&](const Clues& cell) { return cell.largest <= largest_rating; });
    const bool has_proof = gaps > 0 || !layout_.header.empty() || head_.lines.size() > 10;
    const bool has_cells = (cells.size() > 2 && cells[0].has_gaps && gaps > 1) ||
                           (cells.size() > 3 && small && has_proof);
    const Clues first = clues_to(head_, with_header, 0); // the users, or the first item's ratings
    const bool lacks_users =
        cells.size() > 8 && !first.has_words && first.largest <= largest_rating;
    if (unnamed_numbers && has_cells && (first.is_distinct || lacks_users))
      head_.fail("this looks like a pivot table, with a row for each user and a column for each "
                 "item; give each rating a line of user, item and value, as pandas's melt does, "
                 "or see `.columns`");
  }

  void choose_ids() {
    const std::size_t third = first_ + 2;
    const bool starts_with_ids = can_be_id(first_) && can_be_id(first_ + 1);
    const bool is_triple = starts_with_ids && third < clues_.size() && can_be_value(third);
    const bool has_certain_id = std::ranges::any_of(clues_, [](const Clues& clues) {
      return clues.is_certainly(Role::user) || clues.is_certainly(Role::item);
    });
    // A doubtful name does not overrule an order that makes sense.
    const int least = is_triple || (starts_with_ids && !has_certain_id) ? 2 : doubtful_name;
    const Places users = named(Role::user, first_, least);
    const Places items = named(Role::item, first_ + 1, least);
    if (users.size() == 1 && items.size() == 1)
      layout_.chosen = {users[0], items[0]};
    else if (!users.empty() && !items.empty())
      refuse_doubt("are the ids", {users[0], items[0]});
    else
      complete_ids(users.empty() ? Place() : users[0], items.empty() ? Place() : items[0]);
  }

  /// For the ids that no name has settled.
  void complete_ids(Place user, Place item) {
    const Places values = named(Role::value, first_ + 2, 2);
    const std::size_t value = values.empty() ? clues_.size() : values[0];
    const std::size_t needed = user || item ? 1 : 2;
    const auto ids_from = [&](std::span<const std::size_t> others) -> Places {
      if (user)
        return {*user, others[0]};
      if (!item)
        return {others[0], others[1]};
      // An item alone does not make users of the next column, as in product,store,sales.
      return item == first_ && others[0] == first_ + 1 ? Places{*item, others[0]}
                                                       : Places{others[0], *item};
    };
    const Places spare = fields_that(
        [&](std::size_t field) { return field != user && field != item && can_be_id(field); });
    const std::size_t third = first_ + 2;
    const bool value_is_third = third < clues_.size() && can_be_value(third) &&
                                user.value_or(0) < third && item.value_or(0) < third &&
                                (value == third || clues_[third].has_fractions ||
                                 (options_.require_values && clues_.size() == third + 1));
    if (spare.size() < needed ||
        (value_is_third && !(can_be_id(first_) && can_be_id(first_ + 1)))) {
      take_first_two();
      return;
    }

    const Places ids = ids_from(spare);
    const Places leading = fields_that([&](std::size_t field) { return can_be_id(field); });
    const bool ids_lead = std::ranges::is_permutation(ids, std::span(leading).first(2));
    const bool value_follows =
        values.empty() || (value > leading[1] && (leading.size() == 2 || value < leading[2]));
    Places called_ids;
    std::ranges::copy_if(spare, std::back_inserter(called_ids), [&](std::size_t field) {
      return !layout_.header.empty() && names_an_id(layout_.header[field]);
    });
    if (spare.size() == needed || (ids_lead && value_follows)) {
      layout_.chosen = ids;
    } else if (called_ids.size() == needed) {
      layout_.chosen = ids_from(called_ids);
    } else { // the ids mostly stand just before the value
      const auto before =
          static_cast<std::size_t>(std::ranges::lower_bound(spare, value) - spare.begin());
      refuse_doubt("are the ids",
                   ids_from(std::span(spare).subspan(std::max(before, needed) - needed)));
    }
    if (!user && clues_[layout_.chosen[0]].has_unix_times)
      layout_.notes.push_back(fmt::format("{}: the row ids look like Unix times; if they are, "
                                          "choose the columns, as in `.columns = 2,3`",
                                          layout_.path));
  }

  /// No other columns could be the ids. A matrix of sensors by days is a fair thing to complete.
  void take_first_two() {
    layout_.chosen = {first_, first_ + 1};
    for (const std::size_t field : layout_.chosen) {
      if (clues_[field].is_certainly(Role::value))
        head_.fail(fmt::format("expected two columns of ids, but {} holds values; see `.columns`",
                               shown(layout_.name_of(field))));
      if (!can_be_id(field))
        layout_.notes.push_back(fmt::format(
            "{}: column {} is taken for ids, since no other could be; see also `.columns`",
            layout_.path, shown(layout_.name_of(field))));
    }
  }

  Place choose_value() const {
    const std::size_t third = first_ + 2;
    const auto is_usable = [&](std::size_t field) {
      return std::ranges::count(layout_.chosen, field) == 0 &&
             (options_.require_values || !clues_[field].has_words || clues_[field].has_numbers);
    };
    if (const Place trained = trained_on(2); trained && is_usable(*trained))
      return trained;
    const bool ids_lead = std::ranges::max(layout_.chosen) < third && third < clues_.size();
    const bool third_will_do = ids_lead && can_be_value(third);
    Places found = named(Role::value, third,
                         third_will_do && clues_[third].role != Role::time ? 2 : doubtful_name);
    std::erase_if(found, [&](std::size_t field) { return !is_usable(field); });
    if (found.empty() && third_will_do)
      return third;
    // In a header, numbers among other columns could be anything, such as a price or a time zone.
    const Places rest =
        fields_that([&](std::size_t field) { return clues_[field].role != Role::time; });
    if (found.empty() && (layout_.header.empty() || (!ids_lead && rest.size() == 1)))
      std::ranges::copy_if(rest, std::back_inserter(found),
                           [&](std::size_t field) { return can_be_value(field); });
    if (found.size() > 1 && options_.require_values)
      refuse_doubt("holds the values", {layout_.chosen[0], layout_.chosen[1], found[0]});
    return found.size() == 1 ? Place(found[0]) : std::nullopt;
  }

  /// Unless the first rows have gaps or a slip there, which reading can count or name.
  void refuse_lack_of_values() {
    const Places others = fields_that([](std::size_t) { return true; });
    const Places numbers = fields_that([&](std::size_t field) { return can_be_value(field); });
    const Clues next = others.empty() ? Clues{} : clues_[others[0]];
    if (!others.empty() && next.role == Role::none && !next.has_numbers &&
        (!next.has_words || head_.lines.size() < 3)) {
      layout_.chosen.push_back(others[0]);
      return;
    }
    std::string cause = "no column seems to hold ratings";
    if (next.holds_times() || next.has_words)
      cause += fmt::format(", since column {} holds {}", layout_.name_of(others[0]),
                           next.holds_times() ? "times" : "words, and not numbers");
    cause += "; train on pairs with `.method = als`";
    if (!numbers.empty() || (next.has_unix_times && next.role == Role::none))
      cause += ", or choose the columns, as in " +
               option_for({layout_.chosen[0], layout_.chosen[1],
                           numbers.empty() ? others[0] : numbers[0]});
    head_.fail(cause);
  }

  const TableHead& head_;
  const ReadOptions& options_;
  TableLayout& layout_;
  std::vector<Clues> clues_;
  std::size_t first_ = 0; ///< the first field after any index
};

void choose_ids_and_value(const TableHead& head, const ReadOptions& options, TableLayout& layout) {
  if (options.columns.empty()) {
    ColumnChoice(head, options, layout).choose();
    return;
  }
  if (options.columns.size() < (options.require_values ? 3U : 2U) || options.columns.size() > 3)
    throw OptionError("`.columns` takes the row id, the column id and the value, as in 1,2,3");
  for (const std::string& column : options.columns) {
    const std::size_t at = layout.locate(column);
    if (std::ranges::count(layout.chosen, at) > 0)
      throw OptionError(fmt::format("`.columns` names column {} twice", shown(column)));
    layout.chosen.push_back(at);
  }
}

void choose_with_times(const TableHead& head, ReadOptions options, TableLayout& layout) {
  const auto is_time = [&](std::size_t field) {
    const Clues clues = clues_to(head, layout, field);
    return clues.role == Role::time || clues.has_unix_times;
  };
  if (const std::size_t given = options.columns.size();
      given == 4 ||
      (given == 3 && !options.require_values && is_time(layout.locate(options.columns.back())))) {
    layout.time = layout.locate(options.columns.back());
    options.columns.pop_back();
  }
  choose_ids_and_value(head, options, layout);
  if (layout.time)
    return;
  Places times = layout.other_fields();
  std::erase_if(times, [&](std::size_t field) { return !is_time(field); });
  const auto has_none = [&](std::size_t field) {
    return !clues_to(head, layout, field).holds_times() &&
           !clues_to(head, layout, field).has_unix_times;
  };
  if (!std::ranges::all_of(times, has_none)) // so that a year gives way to a date
    std::erase_if(times, has_none);
  if (times.size() != 1)
    head.fail(fmt::format(
        "a split by time needs a column of times, and {}; name it last, as in `.columns = 1,2,3,4`",
        times.empty() ? "none seems to hold them"
                      : fmt::format("both {} and {} could be it", layout.name_of(times[0]),
                                    layout.name_of(times[1]))));
  layout.time = times.front();
}

} // namespace

void choose_ratings_columns(const TableHead& head, const ReadOptions& options,
                            TableLayout& layout) {
  const std::size_t needed = options.require_values ? 3 : 2;
  if (layout.fields < needed)
    head.fail(fmt::format("expected a row id, a column id{}, but found {} field{} in {}; see "
                          "`.delimiter` and `.skip_lines`{}",
                          needed == 3 ? " and a value" : "", layout.fields,
                          layout.fields == 1 ? "" : "s",
                          shown(fmt::to_string(fmt::join(head.fields(), layout.delimiter))),
                          layout.fields == 2 ? ", or train on pairs with `.method = als`" : ""));
  if (options.with_times)
    choose_with_times(head, options, layout);
  else
    choose_ids_and_value(head, options, layout);
}

bool holds_feedback(const TableHead& head, const TableLayout& layout) {
  if (layout.chosen.size() > 2)
    return !layout.header.empty() && names_a_count(layout.header[layout.chosen[2]]);
  return std::ranges::all_of(layout.other_fields(), [&](std::size_t field) {
    const Clues clues = clues_to(head, layout, field);
    if (clues.role != Role::none || clues.has_unix_times)
      return clues.role != Role::value &&
             (clues.role != Role::time || !clues.has_numbers || clues.holds_times());
    return !layout.header.empty() &&
           (names_an_id(layout.header[field]) || (clues.has_words && !clues.has_numbers));
  });
}

} // namespace talus::io
