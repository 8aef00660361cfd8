#pragma once

#include "data/ids/ids.hpp"
#include "data/ratings/value_statistics.hpp"
#include "io/formats/entry_list.hpp"

#include <string>
#include <vector>

#include <array>
#include <talus/io/ratings.hpp>

namespace talus::data {

/// The rows, or the columns, of a set of ratings.
///
/// Entries name them by slots of this rank's own. Whatever has to be known about a row is then
/// asked once a slot, and kept in a table that is no longer than the rank's list of entries.
/// Several slots may stand for one index.
struct Axis {
  Ids ids;
  std::vector<io::Index> index_of_slot;
};

} // namespace talus::data

struct talus::Ratings::Data {
  std::string source; ///< for messages
  std::string format;
  std::string layout;
  bool has_values = true;
  std::vector<std::string> headings; ///< as in RatingsSummary
  data::Axis rows;
  data::Axis columns;
  io::EntryList entries;
  data::ValueStatistics statistics;
  std::vector<std::string> notes; ///< the same on all ranks
  bool is_held_out = false;
  /// Under `ReadOptions::with_times`, one for each entry. Later ones are larger.
  std::optional<std::vector<double>> times = std::nullopt;
  /// If several files were joined: the name of each, and its number of entries.
  std::vector<std::pair<std::string, std::int64_t>> files = {};
  std::int64_t unrated = 0;                  ///< the lines of all ranks whose value was missing
  std::array<std::int64_t, 2> missing_ids{}; ///< likewise, for the row and for the column
  /// Of the rows and of the columns. Either may be null.
  std::array<std::shared_ptr<const Data>, 2> features = {};

  /// The indices of its row and of its column, in one number.
  std::uint64_t pair_of(const io::Entry& entry) const {
    return std::uint64_t{rows.index_of_slot[entry.row]} << 32 | columns.index_of_slot[entry.column];
  }
};

namespace talus::data {

using RatingsData = Ratings::Data;

/// Like `other`, with its slots, but with these `entries`. Collective.
RatingsData with_entries(const Communicator& comm, const RatingsData& other, io::EntryList entries);

/// Drops the entries whose value is below the `least`, and keeps their ids. Collective.
void keep_from(const Communicator& comm, RatingsData& data, double least);
/// The same for counts of 0 or less. Throws an Error if no entry is left.
void keep_positive(const Communicator& comm, RatingsData& data);

/// Collective.
RatingsData copy_of(const Communicator& comm, const RatingsData& other);

/// Slot i stands for `names[i]`. Collective.
Axis named_axis(const Communicator& comm, const std::vector<std::string>& names);

/// The entries of one set after another, with ids matched by name. Collective.
RatingsData concatenate(const Communicator& comm, std::vector<RatingsData> sets);

/// Throws if all the `entries` of a file are `unknown` to training, as when it is misread.
void require_some_known(const std::string& source, std::int64_t entries, std::int64_t unknown);

/// Applies the `rule` for repeats, and measures the values. Collective.
Ratings finish_ratings(const Communicator& comm, RatingsData data, Repeats rule);

/// Turns the indices in the entries of `data`, which has its ids, into slots.
void make_slots(RatingsData& data);

/// Gives `data` numbered ids, and slots.
void number_axes(RatingsData& data, std::int64_t rows, std::int64_t columns, int first_number);

} // namespace talus::data
