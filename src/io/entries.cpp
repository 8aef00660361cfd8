#include "io/entries.hpp"

namespace talus::detail {

void EntryList::splice(EntryList other) {
  for (Piece& piece : other.pieces_)
    pieces_.push_back(std::move(piece));
}

std::int64_t EntryList::size() const {
  std::size_t total = 0;
  for (const Piece& piece : pieces_)
    total += piece.size;
  return static_cast<std::int64_t>(total);
}

} // namespace talus::detail
