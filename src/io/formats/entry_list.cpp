#include "io/formats/entry_list.hpp"

namespace talus::io {

void EntryList::splice(EntryList other, Index row_offset, Index column_offset) {
  for (Piece& piece : other.pieces_) {
    if (piece.packed) {
      piece.row_offset += row_offset;
      piece.column_offset += column_offset;
    } else if (row_offset > 0 || column_offset > 0) {
      for (Entry& entry : std::span(piece.plain.get(), piece.size))
        entry = {entry.row + row_offset, entry.column + column_offset, entry.value};
    }
    piece.capacity = piece.size; // a new entry would get the offsets too
    pieces_.push_back(std::move(piece));
  }
}

std::int64_t EntryList::size() const {
  std::int64_t total = 0;
  for (const Piece& piece : pieces_)
    total += piece.size;
  return total;
}

std::vector<Entry> EntryList::copy_piece(int i) const {
  std::vector<Entry> copy;
  copy.reserve(piece_size(i));
  for_each_in(i, [&](const Entry& entry) { copy.push_back(entry); });
  return copy;
}

void EntryList::allocate_piece(int i, std::int64_t size) {
  pieces_[i] = {.plain = allocate_pages<Entry>(size), .size = size, .capacity = size};
}

void EntryList::free_front(int i, std::int64_t count) {
  with_items(pieces_[i], [&](auto* items, auto) { discard_pages(items, count * sizeof *items); });
}

// The first piece is too short for a huge page, which would cost a short list 2 MB.
void EntryList::add_piece() {
  const std::int64_t capacity = std::int64_t{1} << (pieces_.empty() ? 15 : 18);
  pieces_.push_back({.packed = allocate_pages<PackedEntry>(capacity), .capacity = capacity});
}

Entry* EntryList::unpack(Piece& piece) {
  if (piece.packed) {
    Pages<Entry> plain = allocate_pages<Entry>(piece.capacity);
    with_items(piece, [&](const auto* items, auto entry_of) {
      std::transform(items, items + piece.size, plain.get(), entry_of);
    });
    piece = {.plain = std::move(plain), .size = piece.size, .capacity = piece.capacity};
  }
  return piece.plain.get();
}

} // namespace talus::io
