#include "coding/worker.hpp"

#include "comm/deadline.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/kokkos_compat.hpp"
#include "core/util/polling_interval.hpp"
#include "train/suspension.hpp"

#include <talus/core/error.hpp>

namespace talus::coding {

Worker::Worker(const Context& context, Encoder encoder, int messages, std::int64_t length)
    : context_(context), encoder_(std::move(encoder)), messages_(messages),
      incoming_(communicator_of(context)), outgoing_(communicator_of(context)),
      sum_(zeros<Vector<double>>(context.space(), "talus::coding::sum", length)),
      parameters_message_(traits_of(context)), sum_message_(traits_of(context)) {
  sum_message_.attach(sum_.data(), sum_.size());
}

void Worker::serve(const GradientFunction& gradient) {
  for (listen();;) {
    await(incoming_);
    const Order order = order_;
    if (order.kind == Order::Kind::release)
      return;
    if (order.kind == Order::Kind::job)
      receive_parameters(order.length);
    listen();
    if (order.kind == Order::Kind::job)
      work(gradient, order.round);
    else if (order.kind == Order::Kind::roll_call)
      reply({.kind = Reply::Kind::idle});
  }
}

void Worker::await(comm::Transfers& transfers) const {
  comm::Deadline deadline(communicator_of(context_).roll_call(), comm::process_timeout_seconds(),
                          coordinator_rank);
  for (PollingInterval interval; !transfers.done(); interval.pause()) {
    deadline.check();
    if (transfers.may_be_moving())
      interval.reset();
  }
}

void Worker::listen() {
  receive_coded(incoming_, std::span(&order_, 1), coordinator_rank);
}

void Worker::receive_parameters(std::int64_t length) {
  if (std::cmp_not_equal(parameters_.size(), length)) {
    parameters_ = zeros<Vector<double>>(context_.space(), "talus::coding::parameters", length);
    parameters_message_.attach(parameters_.data(), parameters_.size());
  }
  fence(context_.space());
  receive_coded(incoming_, parameters_message_.bytes(), coordinator_rank);
  await(incoming_);
  parameters_message_.upload();
}

void Worker::work(const GradientFunction& gradient, std::int64_t round) {
  const Timer timer;
  const auto is_stale = [&] { return incoming_.done(); }; // no other order comes during a job
  try {
    for (int message = 0; message < messages_; ++message) {
      const auto loss = encoder_.encode(gradient, round, message, parameters_, sum_, is_stale);
      if (!loss || is_stale()) {
        reply({.kind = Reply::Kind::idle});
        return;
      }
      sum_message_.download();
      reply({Reply::Kind::sum, static_cast<std::int64_t>(sum_.size()), *loss, timer.seconds()},
            sum_message_.bytes());
    }
  } catch (const PeerTimeout&) {
    throw;
  } catch (const std::exception& error) {
    const std::string cause = explain(error);
    reply({Reply::Kind::failure, std::ssize(cause)}, std::as_bytes(std::span(cause)));
  }
}

// MPI may move a message only while it is called, so computing on would hold this one up.
void Worker::reply(Reply header, std::span<const std::byte> body) {
  header.asks_to_suspend = train::take_suspension_request() ? 1 : 0;
  send_coded(outgoing_, std::span(&header, 1), coordinator_rank);
  send_coded(outgoing_, body, coordinator_rank);
  await(outgoing_);
}

} // namespace talus::coding
