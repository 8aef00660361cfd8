#pragma once

#include "coding/encoder.hpp"
#include "coding/protocol.hpp"
#include "comm/message_buffer.hpp"

namespace talus::coding {

/// A worker's side of the protocol.
class Worker {
public:
  Worker(const Context& context, Encoder encoder, int messages, std::int64_t length);

  /// Does jobs until the coordinator releases it. Failures of `gradient` go to the coordinator.
  void serve(const GradientFunction& gradient);

private:
  /// Throws a PeerTimeout if the coordinator has stopped.
  void await(comm::Transfers& transfers) const;
  void listen();
  void receive_parameters(std::int64_t length);
  void work(const GradientFunction& gradient, std::int64_t round);
  /// Returns once it has been delivered.
  void reply(Reply header, std::span<const std::byte> body = {});

  Context context_;
  Encoder encoder_;
  int messages_;
  Order order_;
  comm::Transfers incoming_;
  comm::Transfers outgoing_;
  Vector<double> parameters_;
  Vector<double> sum_;
  comm::MessageBuffer parameters_message_;
  comm::MessageBuffer sum_message_;
};

} // namespace talus::coding
