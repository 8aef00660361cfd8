#include "io/output/text_output.hpp"

#include "comm/deadline.hpp"
#include "comm/transfer.hpp"
#include "io/bytes/shared_file.hpp"

#include <talus/core/error.hpp>

#include <fcntl.h>

#include <array>
#include <utility>

namespace talus::io {
namespace {

constexpr std::size_t message_bytes = std::size_t{1} << 20;
/// A rank formats no more before its turn has come.
constexpr std::size_t most_chunks_ahead = 128;

} // namespace

TextOutput::TextOutput(const Communicator& comm, Destination destination)
    : comm_(comm), destination_(std::move(destination)) {
  comm.on_root([&] {
    require_honest_name(destination_.path);
    file_ = std::make_unique<OutputFile>(destination_.path);
  });
}

void TextOutput::append(std::string_view text) {
  if (!file_ || failure_)
    return;
  try {
    if (file_->is_stream())
      file_->descriptor().write(file_->descriptor().is_terminal() ? printable(text) : text);
    else
      file_->descriptor().write_at(size_, std::as_bytes(std::span(text)));
    size_ += std::ssize(text);
  } catch (const Error&) {
    failure_ = std::current_exception(); // the other ranks are still sending
  }
}

void TextOutput::append_items(std::int64_t count,
                              const std::function<void(std::int64_t, std::string&)>& format) {
  std::int64_t item = 0;
  const auto format_chunk = [&] {
    comm::show_progress();
    std::string text;
    while (item < count && text.size() < message_bytes)
      format(item++, text);
    return text;
  };
  std::deque<std::string> ahead;
  if (comm_.size() > 1) {
    while (item < count && ahead.size() < most_chunks_ahead)
      ahead.push_back(format_chunk());
    if (write_side_by_side(ahead, item == count))
      return;
  }
  const auto next_chunk = [&](int rank) {
    if (rank != comm_.rank())
      return comm::receive_text(comm_, rank);
    if (ahead.empty())
      return format_chunk();
    std::string text = std::move(ahead.front());
    ahead.pop_front();
    return text;
  };
  // An empty chunk ends a rank's turn.
  for (int rank = comm_.rank(); rank < (comm_.is_root() ? comm_.size() : comm_.rank() + 1);) {
    const std::string text = next_chunk(rank);
    if (comm_.is_root())
      append(text);
    else
      comm::send_text(comm_, text, 0);
    if (text.empty())
      ++rank;
  }
}

bool TextOutput::write_side_by_side(const std::deque<std::string>& chunks, bool is_whole) {
  std::int64_t own = 0;
  for (const std::string& chunk : chunks)
    own += std::ssize(chunk);
  const bool objects = !is_whole || failure_ || (file_ && file_->is_stream());
  std::array<std::int64_t, 3> sums{objects ? 1 : 0, own, size_};
  comm_.sum_each(sums);
  const auto [objections, total, start] = sums;
  if (objections > 0 ||
      std::cmp_less(total, message_bytes)) // too little to be worth a flush on each
    return false;
  std::string path = file_ ? file_->temporary_path().string() : "";
  comm_.broadcast(path);
  if (!all_may_write(comm_, path))
    return false;
  std::int64_t offset = start + comm_.sum_before(own);
  comm_.agree([&] {
    const Descriptor file(path, O_WRONLY, destination_.path);
    for (const std::string& chunk : chunks)
      file.write_at(std::exchange(offset, offset + std::ssize(chunk)),
                    std::as_bytes(std::span(chunk)));
    file.flush();
  });
  size_ += file_ ? total : 0;
  return true;
}

void TextOutput::commit() {
  comm_.on_root([&] {
    if (failure_)
      std::rethrow_exception(failure_);
    destination_.deliver(std::move(*file_));
  });
}

} // namespace talus::io
