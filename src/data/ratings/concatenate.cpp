#include "data/ratings/ratings_data.hpp"

#include "comm/exchange.hpp"

#include <fmt/format.h>

namespace talus::data {

using namespace io;

namespace {

/// Returns the ids of all `sets` on one side, and points their slots at those.
Ids unite_ids(const Communicator& comm, std::vector<RatingsData>& sets, Axis RatingsData::* side,
              Index Entry::* slot) {
  const auto is_numbered = [&](const RatingsData& set) { return !!(set.*side).ids.first_number(); };
  if (std::ranges::all_of(sets, is_numbered)) {
    const auto count_of = [&](const RatingsData& set) { return (set.*side).ids.count(); };
    return ((*std::ranges::max_element(sets, {}, count_of)).*side).ids;
  }
  std::vector<std::string> names;
  std::vector<Index*> slots; // only those in use, since a numbered set may have others
  for (RatingsData& set : sets) {
    Axis& axis = set.*side;
    std::vector<bool> is_used(axis.index_of_slot.size());
    set.entries.for_each([&](const Entry& entry) { is_used[entry.*slot] = true; });
    std::vector<Index> indices;
    for (std::size_t at = 0; at < is_used.size(); ++at)
      if (is_used[at])
        indices.push_back(*slots.emplace_back(&axis.index_of_slot[at]));
    std::ranges::move(axis.ids.names_of(comm, indices), std::back_inserter(names));
  }
  Numbering numbering = number_names(comm, names);
  for (std::size_t i = 0; i < slots.size(); ++i)
    *slots[i] = numbering.indices[i];
  return std::move(numbering.ids);
}

void note_unused_values(const std::vector<RatingsData>& sets, std::vector<std::string>& notes) {
  const auto bare = std::ranges::find(sets, false, &RatingsData::has_values);
  if (bare != sets.end() && std::ranges::any_of(sets, &RatingsData::has_values))
    notes.push_back(
        fmt::format("{} has no values, so those of the other files are not used", bare->source));
}

} // namespace

RatingsData concatenate(const Communicator& comm, std::vector<RatingsData> sets) {
  RatingsData all = with_entries(comm, sets.front(), {});
  all.rows = {unite_ids(comm, sets, &RatingsData::rows, &Entry::row), {}};
  all.columns = {unite_ids(comm, sets, &RatingsData::columns, &Entry::column), {}};
  std::int64_t total = 0;
  for (const RatingsData& set : sets) {
    total += all.files.emplace_back(set.source, comm.sum(set.entries.size())).second;
    all.has_values = all.has_values && set.has_values;
    all.unrated += set.unrated;
    all.notes.insert(all.notes.end(), set.notes.begin(), set.notes.end());
    if (&set != &sets.front() && set.layout != sets.front().layout)
      all.layout += fmt::format(". {}: {}", set.source, set.layout);
  }
  note_unused_values(sets, all.notes);

  // Each rank must again have a consecutive part.
  struct Placed {
    std::int64_t place;
    Entry entry;
    double time;
  };
  const Range own = comm.share(total);
  all.entries = EntryList(own.size() > 0 ? 1 : 0);
  comm.agree([&] {
    if (own.size() > 0)
      all.entries.allocate_piece(0, own.size());
    if (sets.front().times)
      all.times.emplace(own.size());
  });
  for (std::int64_t before = 0; RatingsData & set : sets) {
    std::int64_t place = before + comm.sum_before(set.entries.size());
    std::size_t item = 0;
    before += comm.sum(set.entries.size());
    const std::int64_t rounds = comm.max(std::int64_t{set.entries.pieces()});
    for (int piece = 0; piece < rounds; ++piece) {
      std::vector<Placed> sent;
      if (piece < set.entries.pieces()) {
        for (const auto& [row, column, value] : set.entries.piece(piece))
          sent.push_back({place++,
                          {set.rows.index_of_slot[row], set.columns.index_of_slot[column],
                           all.has_values ? value : 0},
                          set.times ? (*set.times)[item++] : 0});
        set.entries.free_piece(piece);
      }
      comm::deliver(
          comm, sent, [&](const Placed& one) { return comm.owner(total, one.place); },
          [&](const Placed& one) {
            all.entries.piece(0)[one.place - own.begin] = one.entry;
            if (all.times)
              (*all.times)[one.place - own.begin] = one.time;
          });
    }
  }
  make_slots(all);
  return all;
}

} // namespace talus::data
