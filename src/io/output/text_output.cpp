#include "io/output/text_output.hpp"

#include "comm/transfer.hpp"

#include <talus/core/error.hpp>

namespace talus::io {
namespace {

constexpr std::size_t message_bytes = std::size_t{1} << 20;

} // namespace

TextOutput::TextOutput(const Communicator& comm, Destination destination)
    : comm_(comm), destination_(std::move(destination)) {
  comm.on_root([&] { file_ = std::make_unique<OutputFile>(destination_.path); });
}

void TextOutput::append(std::string_view text) {
  if (!file_ || failure_)
    return;
  try {
    file_->descriptor().write(text);
  } catch (const Error&) {
    failure_ = std::current_exception(); // the other ranks are still sending
  }
}

void TextOutput::append_items(std::int64_t count,
                              const std::function<void(std::int64_t, std::string&)>& format) {
  std::int64_t item = 0;
  const auto next_chunk = [&](int rank) {
    if (rank != comm_.rank())
      return comm::receive_text(comm_, rank);
    std::string text;
    while (item < count && text.size() < message_bytes)
      format(item++, text);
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

void TextOutput::commit() {
  comm_.on_root([&] {
    if (failure_)
      std::rethrow_exception(failure_);
    destination_.deliver(std::move(*file_));
  });
}

} // namespace talus::io
