#include "data/ids/ids.hpp"

#include "comm/exchange.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/kokkos/sort.hpp"
#include "io/text/dictionary.hpp"
#include "io/text/fields.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace talus::data {

using namespace io;

namespace {

/// Sends names to ranks in the order of their hashes.
struct HashOwner {
  std::uint64_t ranks;
  explicit HashOwner(const Communicator& comm) : ranks(comm.size()) {}
  int operator()(const std::string& name) const {
    return static_cast<int>(((hash_text(name) >> 32) * ranks) >> 32);
  }
};

/// The numbers of the `names`, in the order of their hashes.
std::vector<Index> order_by_hash(const std::vector<std::string>& names) {
  std::vector<std::pair<std::uint64_t, Index>> keyed(names.size());
  for (Index number = 0; number < names.size(); ++number)
    keyed[number] = {hash_text(names[number]), number};
  std::ranges::sort(keyed, [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : names[a.second] < names[b.second];
  });
  std::vector<Index> order(names.size());
  std::ranges::transform(keyed, order.begin(), [](const auto& one) { return one.second; });
  return order;
}

/// 51 for 51.0, one Unicode form for the other, and the other way round.
std::string other_spelling(const std::string& name) {
  if (const std::string_view whole = without_zero_fraction(name); !whole.empty())
    return std::string(whole);
  if (to_integer(name))
    return name + ".0";
  return composed(name) == name ? decomposed(name) : composed(name);
}

/// The places of `wanted` in `known`, or nothing if an index would find them sooner. Names are
/// usually in the order of their hashes, so bisection comes first.
std::optional<std::vector<Index>> find_few(const std::vector<std::string>& known,
                                           const std::vector<std::string>& wanted) {
  int scans_left = 8;
  if (std::ssize(wanted) > scans_left + std::ssize(known) / 8)
    return std::nullopt;
  std::vector<Index> places;
  places.reserve(wanted.size());
  for (const std::string& name : wanted) {
    const std::uint64_t hash = hash_text(name);
    const auto comes_before = [&](std::int64_t i) { return hash_text(known[i]) < hash; };
    auto found = known.begin() + partition_point(std::int64_t{0}, std::ssize(known), comes_before);
    if (found == known.end() || *found != name) {
      if (--scans_left < 0)
        return std::nullopt;
      found = std::ranges::find(known, name);
    }
    places.push_back(found == known.end() ? no_index : static_cast<Index>(found - known.begin()));
  }
  return places;
}

} // namespace

std::vector<Index> indices_in(Range range) {
  std::vector<Index> indices(range.size());
  std::iota(indices.begin(), indices.end(), static_cast<Index>(range.begin));
  return indices;
}

Ids Ids::numbered(std::int64_t count, int first_number) {
  Ids ids;
  ids.count_ = count;
  ids.first_number_ = first_number;
  return ids;
}

Ids Ids::named(std::int64_t count, std::vector<std::string> own) {
  Ids ids;
  ids.count_ = count;
  ids.own_ = std::move(own);
  return ids;
}

Ids Ids::from_slices(const Communicator& comm, std::vector<std::string> names) {
  const std::int64_t count = comm.sum(std::ssize(names));
  if (comm.size() == 1)
    return named(count, std::move(names));
  const std::int64_t first = comm.sum_before(std::ssize(names));
  const Range share = comm.share(count);
  std::vector<std::string> own(share.size());
  comm::deliver<std::string>(
      comm, indices_in({first, first + std::ssize(names)}), 1,
      [&](Index index) { return comm.owner(count, index); },
      [&](std::int64_t i, std::string* name) { *name = std::move(names[i]); },
      [&](Index index, std::string* name) { own[index - share.begin] = std::move(*name); });
  return named(count, std::move(own));
}

std::vector<std::string> Ids::own_names(const Communicator& comm) const {
  return first_number_ ? names_of(comm, indices_in(comm.share(count_))) : own_;
}

std::vector<std::string> Ids::names_of(const Communicator& comm,
                                       const std::vector<Index>& indices) const {
  if (first_number_) {
    std::vector<std::string> names;
    names.reserve(indices.size());
    for (const std::int64_t index : indices)
      names.push_back(std::to_string(index + *first_number_));
    return names;
  }
  const std::int64_t first = comm.share(count_).begin;
  return comm::look_up(
      comm, indices, [&](Index index) { return comm.owner(count_, index); },
      [&](Index index) { return own_[index - first]; });
}

std::vector<Index> Ids::translate(const Communicator& comm, const Ids& other,
                                  std::vector<Index> indices) const {
  if (!first_number_ || !other.first_number_)
    return find(comm, other.names_of(comm, indices));
  std::ranges::replace_if(indices, [&](Index index) { return index >= count_; }, no_index);
  return indices;
}

std::vector<Index> Ids::find(const Communicator& comm,
                             const std::vector<std::string>& names) const {
  std::vector<Index> indices = find_exactly(comm, names);
  std::vector<std::size_t> places;
  std::vector<std::string> other_spellings;
  for (std::size_t i = 0; i < names.size(); ++i)
    if (indices[i] == no_index)
      if (std::string other = other_spelling(names[i]); other != names[i]) {
        places.push_back(i);
        other_spellings.push_back(std::move(other));
      }
  if (comm.sum(std::ssize(places)) > 0)
    for (auto place = places.begin(); const Index index : find_exactly(comm, other_spellings))
      indices[*place++] = index;
  return indices;
}

std::vector<Index> Ids::find_exactly(const Communicator& comm,
                                     const std::vector<std::string>& names) const {
  std::vector<Index> indices;
  if (first_number_) {
    for (const std::string& name : names) {
      const std::int64_t number = to_integer(name).value_or(-1);
      const bool known = number >= *first_number_ && number - *first_number_ < count_;
      indices.push_back(known ? static_cast<Index>(number - *first_number_) : no_index);
    }
    return indices;
  }
  if (comm.size() == 1)
    if (auto found = find_few(own_, names))
      return *std::move(found);
  // Known names and wanted names meet at the rank that their hash points to.
  Dictionary known;
  const std::int64_t first = comm.share(count_).begin;
  comm::deliver<Index>(
      comm, own_, 1, HashOwner(comm),
      [&](std::int64_t i, Index* index) { *index = static_cast<Index>(first + i); },
      [&](const std::string& name, const Index* index) {
        if (known.add(name) == indices.size())
          indices.push_back(*index);
      });
  return comm::look_up(comm, names, HashOwner(comm), [&](const std::string& name) {
    const Index at = known.find(name);
    return at == no_index ? no_index : indices[at];
  });
}

Numbering number_names(const Communicator& comm, const std::vector<std::string>& names) {
  const ProfilingRegion region("talus::data::number_ids");
  Dictionary distinct;
  std::vector<Index> numbers; // in `distinct`, which a rank that is alone need not ask for again
  if (comm.size() == 1)
    std::ranges::transform(names, std::back_inserter(numbers),
                           [&](const std::string& name) { return distinct.add(name); });
  else
    comm::deliver(comm, names, HashOwner(comm),
                  [&](const std::string& name) { distinct.add(name); });
  const std::vector<Index> order = order_by_hash(distinct.names());

  const std::int64_t count = comm.sum(std::ssize(order));
  if (count > most_indices)
    throw Error(fmt::format("there are {} distinct ids; the limit is {}", count, most_indices));
  std::vector<Index> index_of(order.size());
  for (std::int64_t next = comm.sum_before(std::ssize(order)); const Index number : order)
    index_of[number] = static_cast<Index>(next++);
  for (Index& number : numbers)
    number = index_of[number];
  if (comm.size() > 1)
    numbers = comm::look_up(comm, names, HashOwner(comm),
                            [&](const std::string& name) { return index_of[distinct.find(name)]; });

  std::vector<std::string> unsorted = std::move(distinct).take_names();
  std::vector<std::string> sorted(order.size());
  std::ranges::transform(order, sorted.begin(),
                         [&](Index number) { return std::move(unsorted[number]); });
  return {Ids::from_slices(comm, std::move(sorted)), std::move(numbers)};
}

} // namespace talus::data
