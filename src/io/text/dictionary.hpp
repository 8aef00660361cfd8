#pragma once

#include "core/memory/pages.hpp"
#include "core/memory/prefetch.hpp"
#include "core/util/hash.hpp"
#include "io/text/index.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace talus::io {

/// Numbers distinct strings 0, 1, 2, ... as they come. A parser asks it twice a line, so a string
/// of up to 8 bytes lies in the table itself, and costs one cache miss.
class Dictionary {
public:
  /// What a lookup needs of a name. That of a short name is all of it.
  struct Key {
    std::uint64_t bits;
    std::uint32_t length;
    std::uint32_t hash;

    explicit Key(std::string_view name = {})
        : bits(bits_of(name)), length(static_cast<std::uint32_t>(name.size())),
          hash(static_cast<std::uint32_t>(mix(bits))) {}
    bool is_whole() const { return length <= sizeof bits; }
  };

  /// The number of `name`, which is added if it is new.
  Index add(std::string_view name) { return add(Key(name), name); }

  /// The same. If the key is whole, `name` is not read.
  Index add(Key key, std::string_view name) {
    Cell& cell = cells_[locate(key, name)];
    return cell.index != no_index ? cell.index : insert(cell, key, name);
  }

  /// The number of `name`, or `no_index`.
  Index find(std::string_view name) const { return cells_[locate(Key(name), name)].index; }

  /// Starts to load what `add` will read.
  void prefetch(Key key) const { talus::prefetch(&cells_[home(key)]); }

  std::size_t size() const { return names_.size(); }
  const std::vector<std::string>& names() const { return names_; }
  std::vector<std::string> take_names() && { return std::move(names_); }

private:
  struct Cell {
    std::uint64_t bits = 0;
    Index index = no_index;
    std::uint32_t length = 0;
  };

  /// Together with its length, identifies a name of up to 8 bytes. A hash for longer ones.
  static std::uint64_t bits_of(std::string_view name) {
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

  /// Undoes `bits_of`.
  static std::string name_of(Key whole) {
    const std::size_t n = whole.length;
    std::string name(n, '\0');
    if (n >= 4) {
      const auto head = static_cast<std::uint32_t>(whole.bits);
      const auto tail = static_cast<std::uint32_t>(whole.bits >> 32);
      std::memcpy(name.data(), &head, 4);
      std::memcpy(name.data() + n - 4, &tail, 4);
    } else if (n > 0) {
      name[0] = static_cast<char>(whole.bits);
      name[n / 2] = static_cast<char>(whole.bits >> 8);
      name[n - 1] = static_cast<char>(whole.bits >> 16);
    }
    return name;
  }

  std::size_t home(Key key) const { return key.hash & (capacity_ - 1); }

  std::size_t locate(Key key, std::string_view name) const {
    for (std::size_t at = home(key);; at = (at + 1) & (capacity_ - 1)) {
      const Cell& cell = cells_[at];
      if (cell.index == no_index || (cell.bits == key.bits && cell.length == key.length &&
                                     (key.is_whole() || names_[cell.index] == name)))
        return at;
    }
  }

  [[gnu::noinline]] Index insert(Cell& cell, Key key, std::string_view name) {
    const auto index = static_cast<Index>(names_.size());
    cell = {key.bits, index, key.length};
    names_.push_back(key.is_whole() ? name_of(key) : std::string(name));
    if (2 * names_.size() > capacity_)
      grow();
    return index;
  }

  void grow() {
    const std::size_t old_capacity = std::exchange(capacity_, 2 * capacity_);
    const Pages<Cell> old = std::exchange(cells_, empty_cells(capacity_));
    for (const Cell& cell : std::span(old.get(), old_capacity))
      if (cell.index != no_index)
        cells_[locate(Key(names_[cell.index]), names_[cell.index])] = cell;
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

} // namespace talus::io
