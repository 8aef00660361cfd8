#pragma once

#include "coding/protocol.hpp"

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace talus::coding {

/// The coordinator's side of the protocol, for one worker. Never waits. It must stay where it is
/// while it is not `idle`.
class Link {
public:
  /// Workers that got the same round share these, and a stopped one keeps its own alive.
  using Parameters = std::shared_ptr<const std::vector<double>>;

  struct Message {
    Reply header;
    std::vector<double> sum;
  };

  Link(const Communicator& comm, int rank, int messages, std::int64_t length);

  /// Whether no transfer is under way, and the worker awaits an order.
  bool idle() const { return state_ == State::idle; }
  /// Whether the worker has died. The link is then never idle again.
  bool dead() const { return state_ == State::dead; }
  /// Whether it will send no more sums.
  bool lost() const { return dead() || lost_group_; }
  int rank() const { return rank_; }
  /// Of the last order.
  std::int64_t round() const { return order_.round; }
  /// How many messages have come for the last order.
  int arrived() const { return arrived_; }
  const Message& message(int index) const { return messages_[index]; }
  /// Why a job has failed, once.
  std::optional<std::string> take_failure() { return std::exchange(failure_, std::nullopt); }

  /// Only when `idle`. Jobs need `parameters`.
  void give(Order::Kind kind, std::int64_t round, Parameters parameters = nullptr);
  /// Tells the worker to drop its job, if it has one and has not been told.
  void give_notice();

  /// Takes one step if it can, and tells whether it did.
  bool advance();
  /// Whether a long message needs this rank to stay awake.
  bool may_be_moving() {
    return !dead() &&
           (incoming_.may_be_moving() || (outgoing_.may_be_moving() && !outgoing_.done()));
  }

private:
  enum class State : std::uint8_t { idle, awaiting_header, awaiting_body, finishing_sends, dead };

  void await_header();
  void accept_header();
  void accept_body();

  int rank_;
  State state_ = State::idle;
  comm::Transfers incoming_;
  comm::Transfers outgoing_;
  Order order_{.round = -1};
  Parameters parameters_;
  bool may_give_notice_ = false;
  bool lost_group_ = false;
  Reply header_;
  std::string text_;
  std::optional<std::string> failure_;
  std::vector<Message> messages_;
  int arrived_ = 0;
};

} // namespace talus::coding
