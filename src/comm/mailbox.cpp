#include "comm/mailbox.hpp"

namespace talus::comm {

bool Mailbox::Parcel::done() {
  int complete = 0;
  MPI_Test(&request, &complete, MPI_STATUS_IGNORE);
  return complete != 0;
}

void Mailbox::send(int peer, Bytes bytes) {
  Parcel& parcel = outgoing_.emplace_back(Parcel{std::move(bytes)});
  MPI_Isend(parcel.bytes.data(), static_cast<int>(parcel.bytes.size()), MPI_BYTE, peer,
            static_cast<int>(Tag::mail), comm_, &parcel.request);
}

std::optional<Mailbox::Bytes> Mailbox::receive() {
  if (comm_ == MPI_COMM_SELF)
    return std::nullopt;
  int found = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  MPI_Improbe(MPI_ANY_SOURCE, static_cast<int>(Tag::mail), comm_, &found, &message, &status);
  if (found != 0) {
    int length = 0;
    MPI_Get_count(&status, MPI_BYTE, &length);
    Parcel& parcel = incoming_.emplace_back(Parcel{Bytes(length)});
    MPI_Imrecv(parcel.bytes.data(), length, MPI_BYTE, &message, &parcel.request);
  }
  if (incoming_.empty() || !incoming_.front().done())
    return std::nullopt;
  Bytes bytes = std::move(incoming_.front().bytes);
  incoming_.pop_front();
  return bytes;
}

bool Mailbox::flushed() {
  while (!outgoing_.empty() && outgoing_.front().done())
    outgoing_.pop_front();
  return outgoing_.empty();
}

} // namespace talus::comm
