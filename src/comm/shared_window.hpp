#pragma once

#include "comm/communicator.hpp"

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace talus::comm {

/// An equal segment of memory for each rank of a node, which all of them can read and write.
/// Segments are aligned to 128 bytes, and untouched. Making and destroying one is collective over
/// the node.
class SharedWindow {
public:
  /// Null on all of the node's ranks if this MPI cannot share memory, as with Open MPI's `osc ucx`.
  /// `node` must outlive the window.
  static std::unique_ptr<SharedWindow> make(const Communicator& node, std::size_t bytes);
  SharedWindow(const SharedWindow&) = delete;
  SharedWindow& operator=(const SharedWindow&) = delete;
  ~SharedWindow();

  std::span<std::byte> segment(int node_rank) const { return {segments_[node_rank], bytes_}; }

  /// Whether the node has room for such a window. MPI may hang, or the process may die at first
  /// touch, if it has not.
  static bool fits(const Communicator& node, std::size_t bytes);

private:
  SharedWindow(const Communicator& node, std::size_t bytes) : node_(node), bytes_(bytes) {}
  bool allocate();

  const Communicator& node_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::size_t bytes_;
  std::vector<std::byte*> segments_;
};

} // namespace talus::comm
