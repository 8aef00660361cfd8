#include "io/features/label_list.hpp"

#include "comm/exchange.hpp"
#include "io/text/fields.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <set>

namespace talus::io {

void LabelList::add(std::string_view field, std::optional<Decimal> decimal) {
  if (field.empty())
    throw LineError("the label is missing; a file to predict on may leave out the whole column");
  if (is_numeric(field)) {
    add(to_finite(field, decimal));
    return;
  }
  if (const std::string word = lowercase(field);
      word == "na" || word == "null" || word == "n/a" || word == "?")
    throw LineError(fmt::format("the label {} is missing", shown(field)));
  values_.push_back(words_.add(field));
  ++worded_;
}

std::vector<std::string> LabelList::join(const Communicator& comm, const std::string& source,
                                         std::vector<LabelList> lists, double* values) {
  std::vector<std::vector<std::string>> own_words;
  std::set<std::string> words;
  std::int64_t numbers = 0;
  for (LabelList& list : lists) {
    const auto& own = own_words.emplace_back(std::move(list.words_).take_names());
    words.insert(own.begin(), own.end());
    numbers += std::ssize(list.values_) - list.worded_;
  }
  for (const auto& others :
       comm::exchange(comm, comm::PerRank<std::string>(comm.size(), {words.begin(), words.end()})))
    words.insert(others.begin(), others.end());
  if (comm.sum(numbers) > 0 && !words.empty())
    throw Error(fmt::format(
        "{}: some labels are numbers, but {} is not; if it is part of a header, give `.header = 1`",
        source, shown(*words.begin())));

  std::vector<std::string> names(words.begin(), words.end());
  for (std::size_t i = 0; i < lists.size(); ++i) {
    const auto place_of = [&](double word) {
      return static_cast<double>(
          std::ranges::lower_bound(names, own_words[i][static_cast<Index>(word)]) - names.begin());
    };
    for (const double value : lists[i].values_)
      *values++ = names.empty() ? value : place_of(value);
  }
  return names;
}

} // namespace talus::io
