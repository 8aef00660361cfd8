#pragma once

#include "comm/mailbox.hpp"
#include "core/util/timer.hpp"

#include <map>
#include <optional>
#include <vector>

namespace talus::comm {

/// Lets a rank that has waited long ask the others what they are doing. That tells a stopped rank
/// from one that is busy, or is only waiting for the stopped one. Nothing here waits.
class RollCall {
public:
  /// Takes over `comm`, which must carry no other messages.
  explicit RollCall(MPI_Comm comm);
  RollCall(const RollCall&) = delete;
  RollCall& operator=(const RollCall&) = delete;
  ~RollCall();

  /// Asks `peer`, or else all other ranks, and forgets earlier answers.
  void call(std::optional<int> peer);

  /// Takes in answers, and tells any caller how long this rank has been waiting. It is cheap enough
  /// for any loop, since it looks only every few milliseconds.
  void attend(double waited_seconds = 0);

  /// The same, for all roll calls of this process. It does nothing on the other threads.
  static void attend_all();

  /// Those who were called and have not answered.
  std::vector<int> absent() const;
  /// Whether any rank has answered that it had been waiting for less than `seconds`.
  bool heard_of_progress(double seconds) const;

  /// Set once a wait has timed out. From then on, nothing that needs all ranks is freed.
  bool timed_out = false;

private:
  void send(int peer, double value);
  void read_mail(double waited_seconds);

  MPI_Comm comm_;
  Mailbox mailbox_;
  std::map<int, std::optional<double>> answers_; // by rank
  Timer since_attended_;
};

} // namespace talus::comm
