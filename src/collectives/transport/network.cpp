#include "collectives/transport/network.hpp"

#include <algorithm>
#include <functional>

namespace talus::collectives {
namespace {

Communicator node_of(const Communicator& comm, int ranks_per_node) {
  const Communicator real = comm.node();
  return real.split(ranks_per_node > 0 ? real.rank() / ranks_per_node : 0);
}

} // namespace

RingNetwork::RingNetwork(const Communicator& parent, const RingOptions& options)
    : options_(options), comm_(parent.duplicate()), node_(node_of(comm_, options.ranks_per_node)),
      layout_(runtime::find_rank_layout(comm_, node_)), node_rank_of_(comm_.size(), -1),
      position_of_(comm_.size()) {
  const auto neighbours = node_.allgather(comm_.rank());
  for (int node_rank = 0; node_rank < node_.size(); ++node_rank)
    node_rank_of_[neighbours[node_rank]] = node_rank;
  for (int position = 0; position < comm_.size(); ++position)
    position_of_[order()[position]] = position;

  const bool equal_nodes =
      comm_.max(std::int64_t{node_.size()}) == -comm_.max(std::int64_t{-node_.size()});
  const int width = equal_nodes ? node_.size() : comm_.size();
  const int position = position_of_[comm_.rank()];
  const auto first = order().begin() + (position - position % width);
  inner_ = {{first, first + width}, position % width, equal_nodes};
  outer_ = {{}, position / width, false};
  for (int at = position % width; at < comm_.size(); at += width)
    outer_.ranks.push_back(order()[at]);
  everyone_ = {std::vector<int>(comm_.size()), inner_.position * outer_.size() + outer_.position,
               node_.size() == comm_.size()};
  for (int at = 0; at < comm_.size(); ++at)
    everyone_.ranks[at % width * outer_.size() + at / width] = order()[at];

  if (options.shared_bytes > 0)
    boards_ = make_window(sizeof(Board));
}

std::unique_ptr<comm::SharedWindow> RingNetwork::make_window(std::size_t bytes) {
  // Pretended nodes draw on one real node's memory, so that is what must have room.
  if (comm_.max(std::int64_t{node_.size()}) == 1 ||
      comm_.sum(comm::SharedWindow::fits(comm_.node(), bytes) ? 0 : 1) > 0)
    return nullptr;
  auto window = comm::SharedWindow::make(node_, bytes);
  if (comm_.sum(window ? 0 : 1) > 0)
    return nullptr;
  const std::span<std::byte> own = window->segment(node_.rank());
  std::ranges::fill(own, std::byte{0}); // the first touch follows this rank's memory policy
  comm_.barrier();
  return window;
}

std::span<std::byte> RingNetwork::allocate_shared(std::size_t bytes) {
  if (!boards_ || bytes == 0 || bytes > options_.shared_bytes - shared_bytes_)
    return {};
  auto window = make_window(bytes);
  if (!window)
    return {};
  shared_bytes_ += bytes;
  return windows_.emplace_back(std::move(window))->segment(node_.rank());
}

void RingNetwork::locate(Operation& operation) const {
  for (std::size_t number = 0; number < windows_.size() && operation.length > 0; ++number) {
    const std::span<std::byte> own = windows_[number]->segment(node_.rank());
    if (!std::less()(operation.data, own.data()) &&
        std::less()(operation.data, own.data() + own.size())) {
      operation.window = windows_[number].get();
      operation.window_number = static_cast<std::int64_t>(number);
      operation.window_offset = operation.data - own.data();
    }
  }
}

Board& RingNetwork::board(int rank) const {
  return *reinterpret_cast<Board*>(boards_->segment(node_rank_of_[rank]).data());
}

std::byte* RingNetwork::data_of(int rank, const Operation& operation) const {
  return operation.window->segment(node_rank_of_[rank]).data() + operation.window_offset;
}

Range RingNetwork::chunk(Range whole, int part, int parts) {
  constexpr std::int64_t line = 16; // elements: a cache line of floats, or two of doubles
  const Range lines = share(divide_up(whole.size(), line), part, parts);
  return {std::min(whole.begin + lines.begin * line, whole.end),
          std::min(whole.begin + lines.end * line, whole.end)};
}

Range RingNetwork::chunk_of(int rank, std::int64_t length) const {
  const int position = position_of_[rank];
  return chunk(chunk({0, length}, position % inner_.size(), inner_.size()),
               position / inner_.size(), outer_.size());
}

Range RingNetwork::chunk_at(const Circle& circle, int position, Range whole) const {
  return &circle == &everyone_ ? chunk_of(circle.ranks[position], whole.end)
                               : chunk(whole, position, circle.size());
}

} // namespace talus::collectives
