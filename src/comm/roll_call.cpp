#include "comm/roll_call.hpp"

#include "comm/fault_tolerance.hpp"
#include "comm/session.hpp"
#include "core/files/progress.hpp"

#include <algorithm>
#include <cstring>

namespace talus::comm {
namespace {

struct RollMessage {
  std::int64_t sender;
  double waited_seconds; ///< negative in a call
};

/// It is never destroyed, since a Context may be static.
std::vector<RollCall*>& live_roll_calls() {
  static auto& all = *new std::vector<RollCall*>();
  return all;
}

/// Whether this thread makes the calls of MPI. Another may have started MPI, as mpi4py's does.
thread_local bool calls_mpi = false;

} // namespace

RollCall::RollCall(MPI_Comm comm) : comm_(comm), mailbox_(comm) {
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN); // a dead rank is merely absent
  live_roll_calls().push_back(this);
  calls_mpi = true;
  io::on_transfer = attend_all;
}

RollCall::~RollCall() {
  std::erase(live_roll_calls(), this);
  if (mpi_running() && !timed_out)
    MPI_Comm_free(&comm_);
}

void RollCall::send(int peer, double value) {
  int rank = 0;
  MPI_Comm_rank(comm_, &rank);
  const RollMessage message{rank, value};
  const auto bytes = std::as_bytes(std::span(&message, 1));
  mailbox_.send(peer, {bytes.begin(), bytes.end()});
}

void RollCall::read_mail(double waited_seconds) {
  acknowledge_deaths(comm_);
  // A probe that finds nothing may only then take messages in from the network.
  for (int misses = 0; misses < 3;) {
    const auto bytes = mailbox_.receive();
    if (!bytes) {
      ++misses;
      continue;
    }
    RollMessage message{};
    std::memcpy(&message, bytes->data(), sizeof message);
    const auto sender = static_cast<int>(message.sender);
    if (message.waited_seconds < 0)
      send(sender, waited_seconds);
    else if (answers_.contains(sender))
      answers_[sender] = message.waited_seconds;
  }
  mailbox_.flushed();
}

void RollCall::call(std::optional<int> peer) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm_, &rank);
  MPI_Comm_size(comm_, &size);
  answers_.clear();
  for (int other = 0; other < size; ++other)
    if (other != rank && other == peer.value_or(other)) {
      answers_[other] = std::nullopt;
      send(other, -1);
    }
}

void RollCall::attend(double waited_seconds) {
  constexpr double seconds_between_looks = 0.005;
  if (since_attended_.seconds() < seconds_between_looks)
    return;
  read_mail(waited_seconds);
  since_attended_ = {};
}

void RollCall::attend_all() {
  if (!calls_mpi || !mpi_running())
    return;
  for (RollCall* roll_call : live_roll_calls())
    roll_call->attend();
}

std::vector<int> RollCall::absent() const {
  std::vector<int> ranks;
  for (const auto& [rank, waited] : answers_)
    if (!waited)
      ranks.push_back(rank);
  return ranks;
}

bool RollCall::heard_of_progress(double seconds) const {
  return std::ranges::any_of(
      answers_, [&](const auto& answer) { return answer.second.value_or(seconds) < seconds; });
}

} // namespace talus::comm
