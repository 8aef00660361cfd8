#include "io/columns/roles.hpp"

#include "io/text/fields.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace talus::io {
namespace {

struct UsualNames {
  Role role;
  int certainty;
  std::string_view words; ///< with a blank before and after each
};

constexpr std::string_view counts = " count counts plays playcount clicks views quantity qty "
                                    "purchases listens visits ";

constexpr std::array usual_names{
    UsualNames{Role::user, 3,
               " user usr uid customer cust client member visitor reviewer rater reader listener "
               "viewer buyer shopper subscriber "},
    UsualNames{Role::user, doubtful_name, " session account person player profile u row "},
    UsualNames{Role::item, 3,
               " item iid movie film product prod book isbn asin song track article sku stockcode "
               "game anime video venue business restaurant joke recipe app "},
    UsualNames{Role::item, doubtful_name, " artist album title i column col "},
    UsualNames{Role::value, 4, " rating ratings "},
    UsualNames{Role::value, 3, " score stars value overall "},
    UsualNames{Role::value, doubtful_name, " rate grade vote weight amount "},
    UsualNames{Role::value, doubtful_name, counts},
    UsualNames{Role::time, 3, " time timestamp ts date datetime when at created updated "},
    UsualNames{Role::time, doubtful_name, " year month day "},
};

/// A number that sums up many rows, as in avg_rating, is no row's own value.
constexpr std::string_view summaries = " avg average mean total num n max min ";
constexpr std::string_view id_endings = " id ids idx index key no nr number code ";

/// With their words joined.
constexpr std::string_view row_numbers =
    " index idx key no nr sno srno slno row rowno rownum rownumber rowindex rowid line lineno "
    "linenumber record recordno recordnumber serial serialno serialnumber obs observation caseno "
    "casenumber sampleno samplenumber samplecodenumber accountno accountnumber ";
constexpr std::string_view class_codes =
    " class classes category type kind code digit letter species cluster group topic ";
/// Counters of these are inputs.
constexpr std::string_view moments = " t time timestep step steps tick frame cycle iteration epoch "
                                     "period year month week day hour minute second ";
constexpr std::string_view quantities =
    " price cost amount charges salary income revenue sales total num n cnt age rings children "
    "claims orders goals years months days hours minutes seconds duration size length width height "
    "depth distance position x temperature ";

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
  std::ranges::transform(words, words.begin(), lowercase);
  return words;
}

NamedRole role_of_word(const std::string& word) {
  for (const auto& [role, certainty, words] : usual_names)
    if (lists(words, word))
      return {role, certainty};
  return {};
}

bool is_id(NamedRole named) {
  return named.role == Role::user || named.role == Role::item;
}

} // namespace

NamedRole role_of(const std::string& name) {
  if (name.empty() || name.starts_with("Unnamed: 0") || name.starts_with("__index_level_") ||
      is_one_of(name, {"unnamed:0", "rownames"}))
    return {Role::index, 3};
  if (is_one_of(name, {"label", "target", "class", "y"}))
    return {Role::label, lowercase(name) == "y" ? doubtful_name : 3};
  if (is_one_of(name,
                {"labels", "targets", "classlabel", "outcome", "survived", "churn", "churned"}))
    return {Role::label, 2};
  const std::vector<std::string> words = words_of(name);
  const std::string whole = fmt::to_string(fmt::join(words, ""));
  if (const NamedRole named = role_of_word(whole); named.role != Role::none || words.empty())
    return named;
  if (const NamedRole one = role_of_word(whole.substr(0, whole.size() - 1));
      whole.ends_with('s') && is_id(one) && one.certainty > doubtful_name)
    return {one.role, one.certainty - 1};
  if (words.front() == "timestamp") // as in timestamp_ms
    return {Role::time, 3};
  // An id is its word and an ending, which may be joined on, as in userid.
  for (std::size_t cut = 1; cut < whole.size(); ++cut) {
    const std::string ending = whole.substr(cut);
    const bool is_name = ending == "name" || ending == "title";
    if (!is_name && !lists(id_endings, ending))
      continue;
    if (const NamedRole named = role_of_word(whole.substr(0, cut)); is_id(named))
      return {named.role,
              is_name ? std::max(doubtful_name, named.certainty - 1) : named.certainty + 1};
    if (words.size() > 2 && words.back() == ending)
      if (const NamedRole named = role_of_word(words[words.size() - 2]); is_id(named))
        return {named.role, std::max(doubtful_name, named.certainty - 1)};
  }
  // Otherwise the last word counts, as in user_rating and InvoiceDate.
  const NamedRole last = role_of_word(words.back());
  if (is_id(last) || lists(summaries, words.front()))
    return {};
  return {last.role, std::max(doubtful_name, last.certainty - 1)};
}

bool names_an_id(const std::string& name) {
  const std::vector<std::string> words = words_of(name);
  return !words.empty() && words.back() == "id";
}

Numbers numbers_named(const std::string& name) {
  const std::vector<std::string> words = words_of(name);
  if (words.empty())
    return name == "#" ? Numbers::ids : Numbers::unknown;
  const auto has = [&](std::string_view list) {
    return std::ranges::any_of(words, [&](const std::string& word) { return lists(list, word); });
  };
  if (lists(class_codes, words.back()))
    return Numbers::codes;
  if (has(moments) && (words.size() == 1 || lists(id_endings, words.back())))
    return Numbers::quantities;
  const std::string whole = fmt::to_string(fmt::join(words, ""));
  const bool numbers_people = is_id(role_of(name)) && role_of(name).certainty > 3;
  if (names_an_id(name) || lists(row_numbers, whole) || numbers_people)
    return Numbers::ids;
  return has(moments) || has(quantities) || has(counts) || name.starts_with("number")
             ? Numbers::quantities
             : Numbers::unknown;
}

bool names_a_count(const std::string& name) {
  const std::vector<std::string> words = words_of(name);
  return !words.empty() && lists(counts, words.back());
}

std::size_t index_fields(const std::vector<std::string>& header) {
  const auto named = std::ranges::find_if(
      header, [](const std::string& name) { return role_of(name).role != Role::index; });
  return named == header.end() ? 0 : named - header.begin();
}

} // namespace talus::io
