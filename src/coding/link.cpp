#include "coding/link.hpp"

#include <talus/train/checkpoint.hpp>

namespace talus::coding {

Link::Link(const Communicator& comm, int rank, int messages, std::int64_t length)
    : rank_(rank), incoming_(comm), outgoing_(comm),
      messages_(messages, {{}, std::vector<double>(length)}) {}

void Link::give(Order::Kind kind, std::int64_t round, Parameters parameters) {
  parameters_ = std::move(parameters);
  order_ = {kind, round, parameters_ ? std::ssize(*parameters_) : 0};
  arrived_ = 0;
  may_give_notice_ = kind == Order::Kind::job;
  send_coded(outgoing_, std::span(&order_, 1), rank_);
  if (parameters_)
    send_coded(outgoing_, std::span(*parameters_), rank_);
  if (kind == Order::Kind::release)
    state_ = State::finishing_sends;
  else
    await_header();
}

void Link::give_notice() {
  static constexpr Order notice{Order::Kind::stale};
  if (std::exchange(may_give_notice_, false) &&
      (state_ == State::awaiting_header || state_ == State::awaiting_body))
    send_coded(outgoing_, std::span(&notice, 1), rank_);
}

bool Link::advance() {
  if (idle() || dead() || !(state_ == State::finishing_sends ? outgoing_ : incoming_).done())
    return false;
  if (incoming_.failed() || outgoing_.failed()) {
    state_ = State::dead;
  } else if (state_ == State::awaiting_header) {
    accept_header();
  } else if (state_ == State::awaiting_body) {
    accept_body();
  } else {
    parameters_.reset();
    state_ = State::idle;
  }
  return true;
}

void Link::await_header() {
  receive_coded(incoming_, std::span(&header_, 1), rank_);
  state_ = State::awaiting_header;
}

void Link::accept_header() {
  if (header_.asks_to_suspend != 0)
    request_suspension();
  if (header_.kind == Reply::Kind::sum) {
    receive_coded(incoming_, std::span(messages_[arrived_].sum), rank_);
  } else {
    text_.resize(header_.length);
    receive_coded(incoming_, std::span(text_), rank_);
  }
  state_ = State::awaiting_body;
}

void Link::accept_body() {
  lost_group_ |= header_.kind == Reply::Kind::lost;
  if (header_.kind == Reply::Kind::sum)
    messages_[arrived_++].header = header_;
  else if (header_.kind == Reply::Kind::failure)
    failure_ = text_;
  if (header_.kind == Reply::Kind::sum && arrived_ < std::ssize(messages_))
    await_header();
  else
    state_ = State::finishing_sends;
}

} // namespace talus::coding
