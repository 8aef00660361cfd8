#pragma once

#include "core/memory/prefetch.hpp"
#include "core/util/random.hpp"
#include "mf/layout/block.hpp"

#include <algorithm>
#include <array>
#include <optional>

namespace talus::mf {

/// Streams the entries of a block through a small buffer, in the order of an epoch.
///
/// Shuffled, the runs come in random order and so do the entries of each run. Stored entries
/// never move, so an epoch's order depends on nothing but its random stream.
template <class Scalar>
class ShuffleBuffer {
public:
  struct Item {
    io::Index row;
    io::Index column; ///< among the block's records
    Scalar value;
  };

  /// How far past `size()` it is safe to read, for prefetching.
  static constexpr int slack = 16;

  ShuffleBuffer(const Block<Scalar>& block, std::optional<Shuffle> shuffle)
      : block_(block), shuffled_(shuffle && shuffle->cells), left_(block.limit) {
    if (shuffle) {
      const std::uint64_t key = shuffle->random.bits();
      run_order_ = shuffle->runs ? Permutation(block.run_count, key) : Permutation();
      state_ = shuffle->random.bits();
    }
    for (std::int64_t n = 0; n < lookahead; ++n)
      locate_run(n);
  }

  /// Loads the next entries. False if there are none.
  bool advance() {
    for (size_ = 0; size_ < capacity && next_ < block_.run_count; ++next_) {
      const Run run = *upcoming(next_);
      locate_run(next_ + lookahead);
      prefetch_cells(next_ + lookahead / 2);
      append(run);
    }
    size_ = static_cast<int>(std::min<std::int64_t>(size_, left_));
    left_ -= size_;
    std::fill_n(items_.begin() + size_, slack, Item{});
    return size_ > 0;
  }

  const Item* items() const { return items_.data(); }
  int size() const { return size_; }

private:
  static constexpr int capacity = 4096;
  static constexpr int lookahead = 32;

  const Run*& upcoming(std::uint64_t n) { return upcoming_[n % lookahead]; }

  void locate_run(std::int64_t n) {
    if (n < block_.run_count)
      prefetch(upcoming(n) = &block_.runs[run_order_(n)]);
  }

  void prefetch_cells(std::int64_t n) {
    if (n >= block_.run_count)
      return;
    const Run& run = *upcoming(n);
    const Cell<Scalar>* cells = block_.cells + run.first_cell;
    for (std::uint32_t i = 0; i < run.length; i += RowLayout::line_bytes / sizeof *cells)
      prefetch(cells + i);
    prefetch(cells + run.length - 1);
  }

  // The inside-out Fisher-Yates shuffle, on the high bits of Knuth's 64-bit linear generator.
  void append(const Run& run) {
    Item* out = items_.data() + size_;
    const Cell<Scalar>* cells = block_.cells + run.first_cell;
    const Block<Scalar> block = block_; // a local copy cannot alias the items
    const io::Index row = block.record_of(run);
    std::uint64_t state = state_;
    for (std::uint64_t i = 0; i < run.length; ++i) {
      std::uint64_t place = i;
      if (shuffled_) {
        state = state * 6364136223846793005 + 1442695040888963407;
        place = ((state >> 32) * (i + 1)) >> 32;
        out[i] = out[place];
      }
      out[place] = {row, block.record_of(cells[i]), cells[i].value};
    }
    state_ = state;
    size_ += static_cast<int>(run.length);
  }

  const Block<Scalar>& block_;
  bool shuffled_;
  std::int64_t left_;
  Permutation run_order_;
  std::uint64_t state_ = 0;
  std::int64_t next_ = 0;
  int size_ = 0;
  std::array<const Run*, lookahead> upcoming_{};
  std::array<Item, capacity + Run::longest + slack> items_;
};

} // namespace talus::mf
