#pragma once

#include "comm/transfer.hpp"

#include <cstdint>
#include <span>

// What a coordinator and a worker say to each other. A relay is a worker towards its parent, and a
// coordinator towards its group.
//
// A worker has one job at a time, and its last reply, even to a stale job, earns it the newest
// parameters. So a stopped worker holds up at most a job and a notice, and misses rounds without
// ever replaying them. Each message is a header and, if that announces one, a body. No buffer
// changes while it is sent, nothing is cancelled, and no call blocks.
namespace talus::coding {

inline constexpr int root_rank = 0;

struct Order {
  enum class Kind : std::int64_t { // NOLINT(performance-enum-size): leaves no padding to send
    job,                           ///< with the parameters as its body
    stale,     ///< the job's round is over; ignored by a worker that has finished it
    roll_call, ///< a job that only asks for a reply
    release,   ///< ends the run
  };
  Kind kind = Kind::job;
  std::int64_t round = 0;
  std::int64_t length = 0;
};

struct Reply {
  enum class Kind : std::int64_t { // NOLINT(performance-enum-size): leaves no padding to send
    sum,                           ///< the job's next message, with the coded gradient as its body
    idle,                          ///< ends the job without a further sum
    lost,                          ///< the same, from a relay whose group has had too many deaths
    failure,                       ///< ends the job, with the cause as its body
  };
  Kind kind = Kind::sum;
  std::int64_t length = 0;
  double loss = 0;
  double busy_seconds = 0;          ///< since the job came
  std::int64_t asks_to_suspend = 0; ///< passes on a request that reached this worker
};

template <class T, std::size_t N>
void send_coded(comm::Transfers& transfers, std::span<T, N> values, int rank) {
  transfers.send(std::as_bytes(values), rank, comm::Tag::coded);
}

template <class T, std::size_t N>
void receive_coded(comm::Transfers& transfers, std::span<T, N> values, int rank) {
  transfers.receive(std::as_writable_bytes(values), rank, comm::Tag::coded);
}

} // namespace talus::coding
