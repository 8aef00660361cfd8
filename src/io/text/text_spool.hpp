#pragma once

#include "comm/communicator.hpp"
#include "io/bytes/parts.hpp"

#include <functional>

namespace talus::io {

/// The longest line or, where quotes hold line ends, record.
inline constexpr std::int64_t longest_line = std::int64_t{1} << 24;

/// Text that cannot be entered in the middle, in the memory of the ranks. Rank 0 reads it and deals
/// out blocks; once the size is known, each block moves to the ranks that will parse it.
class TextSpool {
public:
  struct PlacedPart : Part {
    std::int64_t lines_before = 0;
    std::int64_t offset = 0;
  };

  /// Reads the `parts_of` `paths`, one after another. Collective.
  TextSpool(const Communicator& comm, const std::vector<std::string>& paths,
            const std::string& encoding);

  std::int64_t size() const { return size_; }
  const std::vector<PlacedPart>& parts() const { return parts_; }

  /// Leaves each rank with the first `head` bytes and with the bytes `wanted(rank)`. Collective.
  void settle(const Communicator& comm, std::int64_t head, const std::function<Range(int)>& wanted);

  /// Of bytes that this rank was left with. Several threads may read at once.
  void read_at(std::int64_t offset, std::span<char> bytes) const;

private:
  void deal_out(const Communicator& comm, const std::vector<std::string>& paths,
                const std::string& encoding);

  std::int64_t size_ = 0;
  std::vector<std::string> blocks_; ///< empty where this rank lacks one
  std::vector<PlacedPart> parts_;
};

} // namespace talus::io
