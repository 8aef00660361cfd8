#pragma once

#include "core/hash.hpp"
#include "core/prefetch.hpp"
#include "io/entries.hpp"

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace talus::detail {

/// Numbers distinct strings 0, 1, 2, ... as they come. A parser asks it twice a line, so a string
/// of up to 8 bytes lies in the table itself, and costs one cache miss.
class Dictionary {
public:
  /// The number of `name`, which is added if it is new.
  Index add(std::string_view name) {
    const std::uint64_t key = key_of(name);
    Cell& cell = cells_[locate(name, key)];
    if (cell.index != no_index)
      return cell.index;
    const auto index = static_cast<Index>(names_.size());
    cell = {key, index, static_cast<std::uint32_t>(name.size())};
    names_.emplace_back(name);
    if (2 * names_.size() > capacity_)
      grow();
    return index;
  }

  /// The number of `name`, or `no_index`.
  Index find(std::string_view name) const { return cells_[locate(name, key_of(name))].index; }

  /// Starts to load what `add(name)` will read.
  void prefetch(std::string_view name) const { detail::prefetch(&cells_[home(key_of(name))]); }

  std::size_t size() const { return names_.size(); }
  std::vector<std::string> take_names() && { return std::move(names_); }

private:
  struct Cell {
    std::uint64_t key = 0;
    Index index = no_index;
    std::uint32_t length = 0;
  };

  /// Together with its length, identifies a name of up to 8 bytes. A hash for longer ones.
  static std::uint64_t key_of(std::string_view name) {
    const std::size_t n = name.size();
    if (n > 8)
      return hash_text(name);
    if (n >= 4) {
      std::uint32_t head = 0;
      std::uint32_t tail = 0;
      std::memcpy(&head, name.data(), 4);
      std::memcpy(&tail, name.data() + n - 4, 4);
      return std::uint64_t{tail} << 32 | head;
    }
    const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(name[i]); };
    return n == 0 ? 0 : byte(0) | byte(n / 2) << 8 | byte(n - 1) << 16;
  }

  std::size_t home(std::uint64_t key) const { return mix(key) & (capacity_ - 1); }

  std::size_t locate(std::string_view name, std::uint64_t key) const {
    for (std::size_t at = home(key);; at = (at + 1) & (capacity_ - 1)) {
      const Cell& cell = cells_[at];
      if (cell.index == no_index || (cell.key == key && cell.length == name.size() &&
                                     (name.size() <= 8 || names_[cell.index] == name)))
        return at;
    }
  }

  void grow() {
    const std::size_t old_capacity = std::exchange(capacity_, 2 * capacity_);
    const Pages<Cell> old = std::exchange(cells_, empty_cells(capacity_));
    for (const Cell& cell : std::span(old.get(), old_capacity))
      if (cell.index != no_index)
        cells_[locate(names_[cell.index], cell.key)] = cell;
  }

  static Pages<Cell> empty_cells(std::size_t count) {
    Pages<Cell> cells = allocate_pages<Cell>(count);
    std::fill_n(cells.get(), count, Cell{});
    return cells;
  }

  std::size_t capacity_ = 1024;
  Pages<Cell> cells_ = empty_cells(capacity_);
  std::vector<std::string> names_;
};

} // namespace talus::detail
