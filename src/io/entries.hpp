#pragma once

#include "core/pages.hpp"
#include "io/dictionary.hpp"

#include <span>
#include <vector>

namespace talus::detail {

struct Entry {
  Index row;
  Index column;
  double value;
};

/// A list of entries in pieces, so that it grows without copying and can be freed as it is used.
class EntryList {
public:
  void push_back(const Entry& entry) {
    if (pieces_.empty() || pieces_.back().size == piece_capacity)
      pieces_.push_back({allocate_pages<Entry>(piece_capacity), 0});
    Piece& last = pieces_.back();
    last.entries[last.size++] = entry;
  }

  /// Moves the entries of `other` to the end.
  void splice(EntryList other);

  std::int64_t size() const;
  int pieces() const { return static_cast<int>(pieces_.size()); }
  std::span<Entry> piece(int i) { return {pieces_[i].entries.get(), pieces_[i].size}; }
  std::span<const Entry> piece(int i) const { return {pieces_[i].entries.get(), pieces_[i].size}; }
  void free_piece(int i) { pieces_[i] = {}; }

  /// Calls `visit(entry)` for all entries, in order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (int i = 0; i < pieces(); ++i)
      for (const Entry& entry : piece(i))
        visit(entry);
  }

private:
  static constexpr std::size_t piece_capacity = std::size_t{1} << 19;

  struct Piece {
    Pages<Entry> entries;
    std::size_t size = 0;
  };
  std::vector<Piece> pieces_;
};

} // namespace talus::detail
