#include "io/ratings_data.hpp"

#include <numeric>

namespace talus::detail {
namespace {

Axis numbered_axis(EntryList& entries, Index Entry::* side, std::int64_t count, int first_number) {
  Axis axis{Ids::numbered(count, first_number), {}};
  if (count <= entries.size()) { // a slot for each index
    axis.index_of_slot.resize(count);
    std::iota(axis.index_of_slot.begin(), axis.index_of_slot.end(), Index{0});
    return axis;
  }
  for (int piece = 0; piece < entries.pieces(); ++piece) // a slot for each entry
    for (Entry& entry : entries.piece(piece)) {
      axis.index_of_slot.push_back(entry.*side);
      entry.*side = static_cast<Index>(axis.index_of_slot.size() - 1);
    }
  return axis;
}

} // namespace

void number_axes(RatingsData& data, std::int64_t rows, std::int64_t columns, int first_number) {
  data.rows = numbered_axis(data.entries, &Entry::row, rows, first_number);
  data.columns = numbered_axis(data.entries, &Entry::column, columns, first_number);
}

} // namespace talus::detail
