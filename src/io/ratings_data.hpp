#pragma once

#include "io/entries.hpp"
#include "io/ids.hpp"
#include "io/value_statistics.hpp"

#include <string>
#include <vector>

namespace talus::detail {

/// The rows, or the columns, of a set of ratings.
///
/// Entries name them by slots of this rank's own. Whatever has to be known about a row is then
/// asked once a slot, and kept in a table that is no longer than the rank's list of entries.
/// Several slots may stand for one index.
struct Axis {
  Ids ids;
  std::vector<Index> index_of_slot;
};

struct RatingsData {
  std::string source; ///< for messages
  std::string format;
  std::string layout;
  bool has_values = true;
  Axis rows;
  Axis columns;
  EntryList entries;
  ValueStatistics statistics;
};

/// Gives `data` numbered ids, and turns the indices in its entries into slots.
void number_axes(RatingsData& data, std::int64_t rows, std::int64_t columns, int first_number);

} // namespace talus::detail
