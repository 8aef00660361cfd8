#include "comm/transfer.hpp"

#include "comm/deadline.hpp"
#include "core/util/backoff.hpp"

#include <algorithm>

namespace talus::comm {

MPI_Request* Transfers::add_request(std::size_t bytes) {
  bytes_ = (requests_.empty() ? 0 : bytes_) + bytes;
  since_posted_ = {};
  return &requests_.emplace_back(MPI_REQUEST_NULL);
}

void Transfers::send(std::span<const std::byte> bytes, int peer, Tag tag) {
  for (std::size_t at = 0; at < bytes.size(); at += piece_bytes_) {
    const std::size_t length = std::min(piece_bytes_, bytes.size() - at);
    failed_ |= MPI_SUCCESS != MPI_Isend(&bytes[at], static_cast<int>(length), MPI_BYTE, peer,
                                        static_cast<int>(tag), comm_, add_request(length));
  }
}

void Transfers::receive(std::span<std::byte> bytes, int peer, Tag tag) {
  for (std::size_t at = 0; at < bytes.size(); at += piece_bytes_) {
    const std::size_t length = std::min(piece_bytes_, bytes.size() - at);
    failed_ |= MPI_SUCCESS != MPI_Irecv(&bytes[at], static_cast<int>(length), MPI_BYTE, peer,
                                        static_cast<int>(tag), comm_, add_request(length));
  }
}

void Transfers::max_each(std::span<std::int64_t> values) {
  if (!is_alone_)
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T,
                   MPI_MAX, comm_, add_request(values.size_bytes()));
}

void Transfers::sum_each(std::span<float> values) {
  if (!is_alone_)
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_FLOAT, MPI_SUM,
                   comm_, add_request(values.size_bytes()));
}

void Transfers::allgather(std::span<const std::byte> own, std::byte* all) {
  const auto bytes = static_cast<int>(own.size());
  if (is_alone_)
    std::copy(own.begin(), own.end(), all);
  else if (bytes > 0)
    MPI_Iallgather(own.data(), bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm_,
                   add_request(own.size()));
}

bool Transfers::may_be_moving() const {
  constexpr double slowest_bytes_per_second = 50e6;
  return !requests_.empty() &&
         since_posted_.seconds() * slowest_bytes_per_second < static_cast<double>(bytes_);
}

bool Transfers::done() {
  int complete = 1;
  if (!requests_.empty())
    failed_ |= MPI_SUCCESS != MPI_Testall(static_cast<int>(requests_.size()), requests_.data(),
                                          &complete, MPI_STATUSES_IGNORE);
  if (complete != 0 || failed_)
    requests_.clear();
  return requests_.empty();
}

void Transfers::wait() {
  Deadline deadline(roll_call_, timeout_seconds_);
  for (Backoff backoff; !done(); backoff.pause(may_be_moving()))
    deadline.check();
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
