#include "io/features/label_list.hpp"

#include "comm/exchange.hpp"
#include "io/text/fields.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <set>

namespace talus::io {

std::vector<std::string> LabelList::join(const Communicator& comm, const std::string& source,
                                         std::vector<LabelList> lists, double* values) {
  std::vector<std::vector<std::string>> own_words;
  std::set<std::string> words;
  std::int64_t numbers = 0;
  for (LabelList& list : lists) {
    const auto& own = own_words.emplace_back(std::move(list.words_).take_names());
    words.insert(own.begin(), own.end());
    numbers += list.numbers_;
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
      *values++ = names.empty() || std::isnan(value) ? value : place_of(value);
  }
  return names;
}

} // namespace talus::io
