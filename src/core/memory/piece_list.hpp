#pragma once

#include "core/memory/pages.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace talus {

/// A long list in pieces, so that it grows without copying and can be freed as it is used.
template <class T>
class PieceList {
public:
  PieceList() = default;
  /// Empty pieces, for `allocate_piece` to fill.
  explicit PieceList(int pieces) : pieces_(pieces) {}

  void push_back(const T& item) {
    if (pieces_.empty() || pieces_.back().size == pieces_.back().capacity)
      add_piece();
    Piece& last = pieces_.back();
    last.items[last.size++] = item;
  }

  /// Moves the items of `other` to the end.
  void splice(PieceList other) {
    for (Piece& piece : other.pieces_)
      pieces_.push_back(std::move(piece));
  }

  /// The same, but it copies a short list, so that many of those waste no pages.
  void append(PieceList other) {
    if (other.size() < std::int64_t{usual_capacity})
      other.for_each([&](const T& item) { push_back(item); });
    else
      splice(std::move(other));
  }

  std::int64_t size() const {
    std::size_t total = 0;
    for (const Piece& piece : pieces_)
      total += piece.size;
    return static_cast<std::int64_t>(total);
  }

  int pieces() const { return static_cast<int>(pieces_.size()); }
  std::span<T> piece(int i) { return {pieces_[i].items.get(), pieces_[i].size}; }
  std::span<const T> piece(int i) const { return {pieces_[i].items.get(), pieces_[i].size}; }
  void allocate_piece(int i, std::size_t size) {
    pieces_[i] = {allocate_pages<T>(size), size, size};
  }
  void free_piece(int i) { pieces_[i] = {}; }

  /// Calls `visit(item)` for the items of piece `i`, in order.
  template <class Visit>
  void for_each_in(int i, Visit visit) const {
    for (const T& item : piece(i))
      visit(item);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (int i = 0; i < pieces(); ++i)
      for_each_in(i, visit);
  }

private:
  static constexpr std::size_t usual_capacity = std::size_t{1} << 19;

  // The first piece is too short for a huge page, which would cost a short list 2 MB.
  [[gnu::noinline]] void add_piece() {
    const std::size_t capacity = pieces_.empty() ? usual_capacity / 16 : usual_capacity;
    pieces_.push_back({allocate_pages<T>(capacity), 0, capacity});
  }

  struct Piece {
    Pages<T> items;
    std::size_t size = 0;
    std::size_t capacity = 0;
  };
  std::vector<Piece> pieces_;
};

} // namespace talus
