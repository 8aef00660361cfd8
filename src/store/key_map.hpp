#pragma once

#include "core/util/hash.hpp"

#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace talus::store {

/// A row of a rank's table.
using Slot = std::uint32_t;
inline constexpr Slot no_slot = std::numeric_limits<Slot>::max();

/// From keys, which are not negative, to slots. A tick asks it several times for each key in use,
/// so it probes one flat array.
class KeyMap {
public:
  /// Or `no_slot`.
  Slot find(std::int64_t key) const { return cells_[locate(key)].slot; }

  /// `key` must be new.
  void insert(std::int64_t key, Slot slot) {
    if (2 * ++size_ > cells_.size()) {
      --shift_;
      for (const Cell& cell : std::exchange(cells_, std::vector<Cell>(2 * cells_.size())))
        if (cell.slot != no_slot)
          cells_[locate(cell.key)] = cell;
    }
    cells_[locate(key)] = {key, slot};
  }

  /// `key` must be there. Later cells move up, so that no probe meets a gap.
  void erase(std::int64_t key) {
    std::size_t gap = locate(key);
    for (std::size_t at = wrap(gap + 1); cells_[at].slot != no_slot; at = wrap(at + 1))
      if (wrap(at - first_probe(cells_[at].key)) >= wrap(at - gap))
        cells_[std::exchange(gap, at)] = cells_[at];
    cells_[gap] = {};
    --size_;
  }

  std::size_t size() const { return size_; }

private:
  struct Cell {
    std::int64_t key = -1;
    Slot slot = no_slot;
  };

  std::size_t wrap(std::size_t at) const { return at & (cells_.size() - 1); }
  std::size_t first_probe(std::int64_t key) const {
    return static_cast<std::uint64_t>(key) * golden_ratio >> shift_;
  }

  std::size_t locate(std::int64_t key) const {
    std::size_t at = first_probe(key);
    while (cells_[at].key != key && cells_[at].slot != no_slot)
      at = wrap(at + 1);
    return at;
  }

  std::vector<Cell> cells_ = std::vector<Cell>(16);
  int shift_ = 60;
  std::size_t size_ = 0;
};

} // namespace talus::store
