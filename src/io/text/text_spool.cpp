#include "io/text/text_spool.hpp"

#include "comm/deadline.hpp"
#include "comm/transfer.hpp"
#include "io/text/text_stream.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <exception>
#include <utility>

namespace talus::io {
namespace {

constexpr std::int64_t block_bytes = std::int64_t{1} << 20;

/// Counts the line ends of text that comes in pieces, and sees an endless line in time.
class LineCounter {
public:
  void add(std::string_view text, const std::string& path) {
    lines += std::ranges::count(text, '\n') - (last_ == '\r' && text.starts_with('\n') ? 1 : 0);
    for (std::size_t at = text.find('\r'); at != std::string_view::npos;
         at = text.find('\r', at + 1))
      lines += text.substr(at + 1).starts_with('\n') ? 0 : 1;
    const std::size_t end = text.find_last_of("\r\n");
    open_bytes_ = end == std::string_view::npos ? open_bytes_ + text.size() : text.size() - end - 1;
    last_ = text.back();
    if (std::cmp_greater(open_bytes_, longest_line))
      throw Error(
          fmt::format("{}:{}: the line is longer than {} bytes", path, lines + 1, longest_line));
  }

  bool ends_in_newline() const { return last_ == '\n'; }

  std::int64_t lines = 0;

private:
  std::size_t open_bytes_ = 0;
  char last_ = '\n';
};

} // namespace

TextSpool::TextSpool(const Communicator& comm, const std::vector<std::string>& paths,
                     const std::string& encoding) {
  std::exception_ptr failure;
  if (comm.is_root()) {
    try {
      deal_out(comm, paths, encoding);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    for (int peer = 1; peer < comm.size(); ++peer)
      comm::send_text(comm, {}, peer);
  } else {
    for (std::string block; !(block = comm::receive_text(comm, 0)).empty();) {
      blocks_.resize(blocks_.empty() ? comm.rank() : blocks_.size() + comm.size() - 1);
      blocks_.push_back(std::move(block));
    }
  }
  comm.agree([&] {
    if (failure)
      std::rethrow_exception(failure);
  });
  size_ = comm.sum(size_);
  blocks_.resize(divide_up(size_, block_bytes));
  parts_.resize(comm.sum(std::ssize(parts_)));
  for (PlacedPart& part : parts_) {
    comm.broadcast(part.path);
    comm.broadcast(part.folders);
    part.offset = comm.sum(part.offset);
    part.lines_before = comm.sum(part.lines_before);
  }
}

void TextSpool::deal_out(const Communicator& comm, const std::vector<std::string>& paths,
                         const std::string& encoding) {
  std::string pending;
  const auto deal_block = [&] {
    std::string block = pending.substr(0, block_bytes);
    pending.erase(0, block.size());
    size_ += std::ssize(block);
    if (const auto peer = static_cast<int>(blocks_.size() % comm.size()); peer != 0)
      comm::send_text(comm, std::exchange(block, {}), peer);
    blocks_.push_back(std::move(block));
  };
  std::int64_t lines = 0;
  for (const Part& part : parts_of(paths)) {
    parts_.push_back({part, lines, size_ + std::ssize(pending)});
    TextStream stream(part.path, encoding);
    LineCounter counter;
    const auto append = [&](std::string_view text) {
      comm::show_progress();
      counter.add(text, part.path);
      for (pending += text; std::ssize(pending) >= block_bytes;)
        deal_block();
    };
    for (std::string text; !(text = stream.read()).empty();)
      append(text);
    if (!counter.ends_in_newline())
      append("\n");
    lines += counter.lines;
  }
  if (!pending.empty())
    deal_block();
}

// All ranks go through the blocks in order, so no two can wait for each other.
void TextSpool::settle(const Communicator& comm, std::int64_t head,
                       const std::function<Range(int)>& wanted) {
  const auto wants = [&](int rank, std::int64_t block) {
    const Range bytes = wanted(rank);
    return block * block_bytes < head ||
           (block * block_bytes < bytes.end && (block + 1) * block_bytes > bytes.begin);
  };
  for (std::int64_t block = 0; block < std::ssize(blocks_); ++block) {
    const auto holder = static_cast<int>(block % comm.size());
    for (int peer = 0; holder == comm.rank() && peer < comm.size(); ++peer)
      if (peer != holder && wants(peer, block))
        comm::send_text(comm, blocks_[block], peer);
    if (!wants(comm.rank(), block))
      std::string().swap(blocks_[block]);
    else if (holder != comm.rank())
      blocks_[block] = comm::receive_text(comm, holder);
  }
}

void TextSpool::read_at(std::int64_t offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const std::string& block = blocks_.at(offset / block_bytes);
    if (block.empty())
      throw std::logic_error("a rank has read beyond its share of a stream");
    const std::size_t count = block.copy(bytes.data(), bytes.size(), offset % block_bytes);
    offset += static_cast<std::int64_t>(count);
    bytes = bytes.subspan(count);
  }
}

} // namespace talus::io
