#include "data/schema/names.hpp"

#include "io/text/fields.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <set>
#include <unordered_map>

namespace talus::data {

using namespace io;

namespace {

struct UsualNames {
  Meaning meaning;
  std::string_view words;
};

constexpr std::array usual_names{
    UsualNames{{Role::user, 3},
               "user usr uid customer cust client member visitor reviewer rater reader listener "
               "viewer buyer shopper subscriber"},
    UsualNames{{Role::user, 1}, "session account person player profile u"},
    UsualNames{{Role::user, 1, Numbers::ids}, "row"},
    UsualNames{{Role::item, 3},
               "item iid movie film product prod book isbn asin song track article sku stockcode "
               "game anime video venue business restaurant joke recipe app"},
    UsualNames{{Role::item, 1}, "artist album title i column col"},
    UsualNames{{Role::value, 4}, "rating ratings"},
    UsualNames{{Role::value, 3}, "score stars value overall"},
    UsualNames{{Role::value, 1}, "rate grade vote weight"},
    UsualNames{{Role::value, 1, Numbers::quantities}, "amount"},
    UsualNames{{Role::value, 1, Numbers::counts},
               "count counts plays playcount clicks views quantity qty purchases listens visits"},
    UsualNames{{Role::time, 3}, "timestamp ts date datetime when at created updated"},
    UsualNames{{Role::time, 3, Numbers::quantities}, "time"},
    UsualNames{{Role::time, 1, Numbers::quantities}, "year month day"},
    UsualNames{{Role::label, 3}, "label labels target targets survived churn churned"},
    UsualNames{{Role::label, 3, Numbers::codes}, "class classlabel"},
    UsualNames{{Role::label, 1}, "y outcome"},
    UsualNames{{Role::none, 0, Numbers::ids},
               "id index idx key no nr sno srno slno rownum line record serial obs observation "
               "caseno casenumber sampleno samplenumber samplecodenumber"},
    UsualNames{{Role::none, 0, Numbers::codes},
               "classes category type kind code digit letter species cluster group topic"},
    UsualNames{{Role::none, 0, Numbers::quantities},
               "t timestep step steps tick frame cycle iteration epoch period week hour minute "
               "second price cost charges salary income revenue sales total num n cnt age rings "
               "children claims orders goals years months days hours minutes seconds duration size "
               "length width height depth distance position x temperature"},
};

/// A number that sums up many rows, as in avg_rating, is no row's own value.
constexpr std::string_view summaries = " avg average mean total num n max min ";
constexpr std::string_view id_endings = " id ids idx index key no nr number code ";

bool lists(std::string_view list, const std::string& word) {
  return list.find(' ' + word + ' ') != std::string_view::npos;
}

/// In lower case: user and id for userID, User-Id and user_id:token.
std::vector<std::string> words_of(std::string_view name) {
  if (!name.starts_with("Unnamed"))
    name = name.substr(0, name.find(':'));
  std::vector<std::string> words;
  unsigned char before = ' ';
  const auto is_part = [](unsigned char c) { return std::isalnum(c) != 0 || c >= 0x80; };
  for (const unsigned char c : name) {
    if (is_part(c) && (!is_part(before) || (std::islower(before) != 0 && std::isupper(c) != 0)))
      words.emplace_back();
    if (is_part(c))
      words.back() += static_cast<char>(c);
    before = c;
  }
  std::ranges::transform(words, words.begin(), fold_case);
  return words;
}

Meaning meaning_of_word(const std::string& word) {
  static const auto meanings = [] {
    std::unordered_map<std::string, Meaning> all;
    FieldSplitter splitter;
    for (const auto& [meaning, words] : usual_names)
      for (const std::string_view one : splitter.split(words))
        all.emplace(one, meaning);
    return all;
  }();
  const auto found = meanings.find(word);
  return found == meanings.end() ? Meaning() : found->second;
}

bool is_id(Meaning meaning) {
  return meaning.role == Role::user || meaning.role == Role::item;
}

bool is_known(Meaning meaning) {
  return meaning.role != Role::none || meaning.numbers != Numbers::unknown;
}

/// An id is its word and an ending, which may be joined on, as in userid.
Meaning meaning_with_ending(const Fields& words, const std::string& whole) {
  for (std::size_t cut = 1; cut < whole.size(); ++cut) {
    const std::string ending = whole.substr(cut);
    const bool is_name = ending == "name" || ending == "title";
    if (!is_name && !lists(id_endings, ending))
      continue;
    const Meaning stem = meaning_of_word(whole.substr(0, cut));
    const Meaning last = words.size() > 2 && words.back() == ending
                             ? meaning_of_word(words[words.size() - 2])
                             : Meaning();
    const Numbers numbers = is_name || ending == "code" ? Numbers::codes : Numbers::ids;
    if (is_id(stem))
      return {stem.role, is_name ? std::max(1, stem.certainty - 1) : stem.certainty + 1, numbers};
    if (is_id(last))
      return {last.role, std::max(1, last.certainty - 1), numbers};
    if (!is_name && (stem.numbers == Numbers::ids || stem.numbers == Numbers::quantities))
      return {Role::none, 0, ending == "code" ? Numbers::codes : stem.numbers};
  }
  return {};
}

} // namespace

Meaning meaning_of(const std::string& name) {
  if (name.empty() || name.starts_with("Unnamed: 0") || name.starts_with("__index_level_") ||
      name == "rownames")
    return {Role::index, 3};
  const Fields words = words_of(name);
  if (words.empty())
    return {Role::none, 0, name == "#" ? Numbers::ids : Numbers::unknown};
  const std::string whole = std::accumulate(words.begin(), words.end(), std::string());
  if (const Meaning meaning = meaning_of_word(whole); is_known(meaning))
    return meaning;
  if (const Meaning one = meaning_of_word(whole.substr(0, whole.size() - 1));
      whole.ends_with('s') && is_id(one) && one.certainty > doubtful_name)
    return {one.role, one.certainty - 1};
  if (words.front() == "timestamp") // as in timestamp_ms
    return {Role::time, 3};
  if (const Meaning meaning = meaning_with_ending(words, whole); is_known(meaning))
    return meaning;

  // Otherwise the last word counts, as in user_rating and InvoiceDate, or else any quantity.
  Meaning last = meaning_of_word(words.back());
  last.certainty = std::max(doubtful_name, last.certainty - 1);
  if (is_id(last) || last.role == Role::label || lists(summaries, words.front()))
    last.role = Role::none;
  if (last.numbers == Numbers::ids && words.back() != "id")
    last.numbers = Numbers::unknown;
  const auto is_amount = [](const std::string& word) {
    return meaning_of_word(word).numbers >= Numbers::counts;
  };
  if (last.numbers == Numbers::unknown &&
      (words.front() == "number" || std::ranges::any_of(words, is_amount)))
    last.numbers = Numbers::quantities;
  return last;
}

HeaderHints header_hints(Fields given, Fields training) {
  const auto folded = [](Fields& names) {
    std::ranges::transform(names, names.begin(), fold_case);
    return std::set(names.begin(), names.end());
  };
  const auto weight_of = [given = folded(given),
                          training = folded(training)](const std::string& word) {
    constexpr int proof = 1000;
    const Meaning meaning = meaning_of(word);
    if (given.contains(fold_case(word)) || meaning.role == Role::index ||
        (meaning.role == Role::label && meaning.certainty > doubtful_name))
      return word.empty() || is_numeric(word) ? 0 : proof;
    if (training.contains(fold_case(word)) || meaning.role == Role::label)
      return 2;
    return is_known(meaning) && !std::ranges::any_of(word, isdigit) ? 1 : 0;
  };
  return {weight_of, !training.empty()};
}

} // namespace talus::data
