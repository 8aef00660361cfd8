#pragma once

#include "coding/coordinator.hpp"
#include "coding/encoder.hpp"
#include "coding/protocol.hpp"
#include "comm/deadline.hpp"
#include "comm/message_buffer.hpp"

namespace talus::coding {

/// A worker's side of the protocol.
class Worker {
public:
  /// `comm` must outlive it. A relay has a `group`, whose sums it sends in the place of its own.
  Worker(const Context& context, const Communicator& comm, int parent, Encoder encoder,
         int messages, std::int64_t length, std::unique_ptr<Coordinator> group);

  /// Does jobs until its parent releases it, or dies. Failures of `gradient` go to the parent.
  void serve(const GradientFunction& gradient);

private:
  /// Throws a PeerTimeout if rank 0 has stopped. A stopped relay is only a straggler.
  comm::Deadline root_deadline() const;
  /// False if the parent has died.
  bool await(comm::Transfers& transfers) const;
  void listen();
  /// No other order than a notice comes during a job.
  bool is_stale() { return incoming_.done(); }
  bool receive_parameters(std::int64_t length);
  void work(const GradientFunction& gradient, std::int64_t round);
  /// Puts a message in `sum_`, and returns its loss. Nothing if there will be none.
  std::optional<double> compute(const GradientFunction& gradient, std::int64_t round, int message);
  void tell_group(Order::Kind kind, std::int64_t round);
  /// Returns once it has been delivered.
  void reply(Reply header, std::span<const std::byte> body = {});

  ExecutionSpace space_;
  const Communicator& comm_;
  int parent_;
  std::unique_ptr<Coordinator> group_;
  Encoder encoder_;
  int messages_;
  Order order_;
  std::int64_t round_ = 0; ///< the highest so far
  comm::Transfers incoming_;
  comm::Transfers outgoing_;
  Vector<double> parameters_;
  Vector<double> sum_;
  comm::MessageBuffer parameters_message_;
  comm::MessageBuffer sum_message_;
};

} // namespace talus::coding
