#pragma once

#include "core/memory/pages.hpp"
#include "core/util/range.hpp"
#include "io/text/index.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

namespace talus::io {

struct Entry {
  Index row;
  Index column;
  double value;
};

/// An Entry in half the bytes, with no loss. Ratings usually fit: the row must be below 2^23, the
/// column below 2^19, and the value within 200 of zero, with at most four decimals.
class PackedEntry {
public:
  static std::optional<PackedEntry> of(const Entry& entry) {
    if (entry.row >> row_bits != 0 || entry.column >> column_bits != 0 ||
        !(std::fabs(entry.value) <= 200))
      return std::nullopt;
    const auto units = static_cast<std::uint64_t>(std::lrint(std::fabs(entry.value) * unit));
    PackedEntry packed;
    packed.bits_ = (std::bit_cast<std::uint64_t>(entry.value) & sign) |
                   units << (row_bits + column_bits) | std::uint64_t{entry.column} << row_bits |
                   entry.row;
    return packed.unpacked().value == entry.value ? std::optional(packed) : std::nullopt;
  }

  Entry unpacked() const {
    const auto units = static_cast<std::int32_t>((bits_ & ~sign) >> (row_bits + column_bits));
    return {static_cast<Index>(bits_ & ((1 << row_bits) - 1)),
            static_cast<Index>(bits_ >> row_bits & ((1 << column_bits) - 1)),
            std::bit_cast<double>(std::bit_cast<std::uint64_t>(units / unit) | (bits_ & sign))};
  }

private:
  static constexpr int row_bits = 23;
  static constexpr int column_bits = 19;
  static constexpr double unit = 1e4;
  static constexpr std::uint64_t sign = std::uint64_t{1} << 63; // by itself, since -0 occurs

  std::uint64_t bits_ = 0;
};

/// A PieceList of entries, in which a piece is packed for as long as all its entries fit. Different
/// threads may work on different pieces.
class EntryList {
public:
  EntryList() = default;
  /// Empty pieces, for `allocate_piece` to fill.
  explicit EntryList(int pieces) : pieces_(pieces) {}

  [[gnu::always_inline]] void push_back(const Entry& entry) {
    if (pieces_.empty() || pieces_.back().size == pieces_.back().capacity)
      add_piece();
    Piece& last = pieces_.back();
    if (const auto packed = last.packed ? PackedEntry::of(entry) : std::nullopt)
      last.packed[last.size++] = *packed;
    else
      unpack(last)[last.size++] = entry;
  }

  /// Moves the entries of `other` to the end, and adds the offsets to their rows and columns.
  void splice(EntryList other, Index row_offset = 0, Index column_offset = 0);

  std::int64_t size() const;
  int pieces() const { return static_cast<int>(pieces_.size()); }
  std::int64_t piece_size(int i) const { return pieces_[i].size; }
  /// Unpacks the piece, so that its entries can be changed.
  std::span<Entry> piece(int i) {
    return {unpack(pieces_[i]), static_cast<std::size_t>(pieces_[i].size)};
  }
  std::vector<Entry> copy_piece(int i) const;
  void allocate_piece(int i, std::int64_t size);
  void free_piece(int i) { pieces_[i] = {}; }
  /// Frees the memory of the first `count` entries of a piece, which must not be read again.
  void free_front(int i, std::int64_t count);

  /// Calls `visit(entry)` for a `part` of piece `i`, in order.
  template <class Visit>
  void for_each_in(int i, Range part, Visit visit) const {
    with_items(pieces_[i], [&](const auto* items, auto entry_of) {
      for (std::int64_t at = part.begin; at < part.end; ++at)
        visit(entry_of(items[at]));
    });
  }

  template <class Visit>
  void for_each_in(int i, Visit visit) const {
    for_each_in(i, {0, piece_size(i)}, visit);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (int i = 0; i < pieces(); ++i)
      for_each_in(i, visit);
  }

  /// Keeps, in order, the entries for which `keep(entry)` holds. That may change them.
  template <class Keep>
  void keep_if(Keep keep) {
    EntryList kept;
    for (int i = 0; i < pieces(); free_piece(i++))
      for_each_in(i, [&](Entry entry) {
        if (keep(entry))
          kept.push_back(entry);
      });
    *this = std::move(kept);
  }

  /// What one call of `group_piece` leaves to the next.
  struct Scratch {
    std::vector<std::uint8_t> bins;
    std::tuple<std::vector<PackedEntry>, std::vector<Entry>> items;
  };

  /// Sorts piece `i` by `bin_of(entry)`, which must be below `bins`, and at most 255. Returns where
  /// each bin starts, and then the end.
  template <class BinOf>
  std::vector<std::int64_t> group_piece(int i, int bins, BinOf bin_of, Scratch& scratch) {
    const std::int64_t size = piece_size(i);
    std::vector<std::int64_t> next(bins + 2);
    scratch.bins.resize(size);
    with_items(pieces_[i], [&]<class Item>(Item* items, auto entry_of) {
      for (std::int64_t at = 0; at < size; ++at) {
        const std::uint8_t bin = bin_of(entry_of(items[at]));
        scratch.bins[at] = bin;
        ++next[bin + 2];
      }
      std::partial_sum(next.begin(), next.end(), next.begin());
      auto& copy = std::get<std::vector<Item>>(scratch.items);
      copy.assign(items, items + size);
      for (std::int64_t at = 0; at < size; ++at)
        items[next[scratch.bins[at] + 1]++] = copy[at];
    });
    next.pop_back();
    return next;
  }

private:
  struct Piece {
    // It has one of these two.
    Pages<PackedEntry> packed = {};
    Pages<Entry> plain = {};
    std::int64_t size = 0;
    std::int64_t capacity = 0;
    Index row_offset = 0; ///< of the packed entries
    Index column_offset = 0;
  };

  /// Calls `use(items, entry_of)`, where `entry_of(items[at])` is an Entry.
  template <class Use>
  static void with_items(const Piece& piece, Use use) {
    if (!piece.packed)
      use(piece.plain.get(), [](const Entry& entry) { return entry; });
    else
      use(piece.packed.get(), [i = piece.row_offset, j = piece.column_offset](PackedEntry packed) {
        const Entry entry = packed.unpacked();
        return Entry{entry.row + i, entry.column + j, entry.value};
      });
  }

  void add_piece();
  static Entry* unpack(Piece& piece);

  std::vector<Piece> pieces_;
};

} // namespace talus::io
