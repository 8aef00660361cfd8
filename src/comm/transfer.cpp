#include "comm/transfer.hpp"

#include "core/util/backoff.hpp"

#include <algorithm>

namespace talus::comm {

void Transfers::send(std::span<const std::byte> bytes, int peer, Tag tag) {
  for (std::size_t at = 0; at < bytes.size(); at += piece_bytes_)
    MPI_Isend(&bytes[at], static_cast<int>(std::min(piece_bytes_, bytes.size() - at)), MPI_BYTE,
              peer, static_cast<int>(tag), comm_, &requests_.emplace_back());
}

void Transfers::receive(std::span<std::byte> bytes, int peer, Tag tag) {
  for (std::size_t at = 0; at < bytes.size(); at += piece_bytes_)
    MPI_Irecv(&bytes[at], static_cast<int>(std::min(piece_bytes_, bytes.size() - at)), MPI_BYTE,
              peer, static_cast<int>(tag), comm_, &requests_.emplace_back());
}

void Transfers::max_each(std::span<std::int64_t> values) {
  MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T, MPI_MAX,
                 comm_, &requests_.emplace_back());
}

void Transfers::sum_each(std::span<float> values) {
  MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_FLOAT, MPI_SUM,
                 comm_, &requests_.emplace_back());
}

void Transfers::allgather(std::span<const std::byte> own, std::byte* all) {
  const auto bytes = static_cast<int>(own.size());
  if (bytes > 0)
    MPI_Iallgather(own.data(), bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm_,
                   &requests_.emplace_back());
}

bool Transfers::done() {
  int complete = 1;
  if (!requests_.empty())
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &complete,
                MPI_STATUSES_IGNORE);
  if (complete != 0)
    requests_.clear();
  return complete != 0;
}

void Transfers::wait() {
  for (Backoff backoff; !done();)
    backoff.pause();
}

void send_text(const Communicator& comm, std::string_view text, int peer) {
  const std::size_t length = text.size();
  Transfers transfers(comm);
  transfers.send(std::as_bytes(std::span(&length, 1)), peer, Tag::text);
  transfers.send(std::as_bytes(std::span(text)), peer, Tag::text);
  transfers.wait();
}

std::string receive_text(const Communicator& comm, int peer) {
  std::size_t length = 0;
  Transfers transfers(comm);
  transfers.receive(std::as_writable_bytes(std::span(&length, 1)), peer, Tag::text);
  transfers.wait();
  std::string text(length, '\0');
  transfers.receive(std::as_writable_bytes(std::span(text)), peer, Tag::text);
  transfers.wait();
  return text;
}

} // namespace talus::comm
